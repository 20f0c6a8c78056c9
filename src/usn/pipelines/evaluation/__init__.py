"""Roll the policies out, and turn their returns into tables, a figure and a report."""
