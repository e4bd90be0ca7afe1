"""DICOMweb and the export formats."""
