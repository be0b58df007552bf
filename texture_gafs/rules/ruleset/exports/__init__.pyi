from .forms import FORMS as FORMS
from .html import to_html as to_html
from .onnx import to_onnx as to_onnx
from .python import to_python as to_python
from .sql import to_sql as to_sql
