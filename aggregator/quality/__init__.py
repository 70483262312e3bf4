"""Quality from physical properties: a BP network, beside a linear fit and a weighted average."""
