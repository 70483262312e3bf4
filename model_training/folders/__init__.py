"""Reads labelled folders: masks, YOLO or COCO."""
