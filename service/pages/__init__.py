"""What people look at: the pages, their templates and scripts, and the plots."""
