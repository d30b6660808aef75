from .api import load_curator as load_curator
from .bank import Bank as Bank
from .own_agent import Player as Player
from .task.environment import Environment as Environment
from .trace import Trace as Trace
from .walk import walk_through as walk_through
