"""From a table to the screened rows of a job, whole or piece by piece. No HTTP is here."""
