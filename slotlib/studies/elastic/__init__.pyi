from .api import convert as convert
from .api import load_model as load_model
from .models.updates import Update as Update
from .widget import loop_slider as loop_slider
