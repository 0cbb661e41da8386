"""The generators behind tools/generate-bindings."""
