"""Can this pod or node act as that role, and may the role do this?"""
