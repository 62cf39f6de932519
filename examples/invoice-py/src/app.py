"""What componentize-py looks for: a class named after the interface that the component exports."""

from stateward.component import Component
from workflow import workflow


class Logic(Component):
    workflow = workflow
