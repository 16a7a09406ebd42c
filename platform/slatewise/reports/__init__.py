"""What people read: tables of results and the HTML report."""
