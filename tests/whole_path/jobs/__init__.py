"""What people come to the dashboard for. test_demo.py does each against the demo, at a desk and then on a phone."""
