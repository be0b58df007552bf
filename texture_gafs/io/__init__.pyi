from .image_files import ImageFiles as ImageFiles
from .images import open_image as open_image
from .images import read_image as read_image
from .tables import Table as Table
from .tables import read_table as read_table
