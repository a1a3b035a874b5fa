"""The builders. The first that recognises a file or a folder gets it."""

from driftmend.source.build.chart import Chart
from driftmend.source.build.kustomize import Kustomize
from driftmend.source.build.plain import PlainFile

BUILDERS = (PlainFile(), Kustomize(), Chart())
