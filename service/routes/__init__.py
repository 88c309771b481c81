"""The endpoints: thin views, one file to a subject."""
