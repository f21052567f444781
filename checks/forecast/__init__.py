"""What the Relax importer will hold for each value, worked out without importing TVM."""
