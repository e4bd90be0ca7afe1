"""What a first look is given: public films, fictional patients, and fictional feedback."""
