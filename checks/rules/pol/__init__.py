"""POL: release policy, off until configured."""
