"""A record to text, plots and one HTML page; a map of classes to a picture."""

from texture_gafs.report.findings import featured_method
from texture_gafs.report.maps import ClassMap
from texture_gafs.report.page import render
from texture_gafs.report.pictures import Gallery, Picture
from texture_gafs.report.tables import summary_text

__all__ = ["ClassMap", "Gallery", "Picture", "featured_method", "render", "summary_text"]
