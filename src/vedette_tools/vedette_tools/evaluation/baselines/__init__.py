"""The methods that Vedette is compared with."""
