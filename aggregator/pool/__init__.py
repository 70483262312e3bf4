"""The shared pool of defects: crops from the nodes, graders' labels on them, and the models that learn from those."""
