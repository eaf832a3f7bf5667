from colonview.formats.intake import Choices
from colonview.services.exchange.exporting import Export
from colonview.services.exchange.importing import Import


def import_file(workspace, path, format=None, *, recording=None, as_prediction=None, **choices):
    return Import(path, format, recording, as_prediction, choices=Choices(**choices)).run(workspace)


def export_file(workspace, path, format, **options):
    return Export(format, **options).run(workspace, path)
