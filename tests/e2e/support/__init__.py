"""What the end-to-end tests are built from. Start with `lab`."""
