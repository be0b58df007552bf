from .class_map import ClassMap as ClassMap
from .findings import featured_method as featured_method
from .methods_table import summary_text as summary_text
from .page import render as render
from .pictures import Gallery as Gallery
from .pictures import Picture as Picture
