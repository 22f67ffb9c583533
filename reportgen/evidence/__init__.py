"""Evidence packages: the dossier, the bag, verifying and replay."""
