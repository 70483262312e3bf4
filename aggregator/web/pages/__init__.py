"""The dashboard. Its pages read what the API's routes answer, and their forms send to those routes."""
