"""What a fit is: jobs, their datasets, and the records of what was found."""
