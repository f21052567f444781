"""Settings, and the facts about each TVM release."""
