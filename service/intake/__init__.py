"""From a request to the screened arrays that the store takes."""
