"""What `pente serve` needs to run the whole service on one machine."""
