"""Train diffractive phase plates, print them, and analyse the scans."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Each module loads on first use, so that `import fabkit` brings in neither NumPy nor torch.
_PUBLIC = {
    "cli.progress": ["progress_bar"],
    # Designing
    "core.design": ["Design"],
    "core.deviations": ["Deviations"],
    "core.diffuser_statistics": ["diffuser_statistics"],
    "core.errors": ["FabkitError"],
    "core.stack": ["Stack"],
    "core.targets": ["bar_target"],
    "optics.fields": ["lossless_gain", "propagate", "propagate_plates", "propagate_screens"],
    "workflows.advice": ["design_warnings"],
    "workflows.demo": ["demo"],
    "workflows.evaluate": ["evaluate", "predict_images", "sample_objects"],
    "workflows.light_budget": ["Light"],
    "workflows.reproduce": ["reproduce"],
    "workflows.run": ["train"],
    "workflows.studies.setting": ["StudySetting"],
    "workflows.tolerance": ["tolerance"],
    "workflows.verify": ["verify"],
    "workflows.sources": ["init_design", "load_design", "load_stack"],
    # Printing
    "core.printer": ["Printer"],
    "fabrication.coupon": ["printer_calibration"],
    "fabrication.heights": ["diffuser_thickness", "phase_to_thickness"],
    "fabrication.terraces": ["terraced_plate"],
    "workflows.fixture": ["make_fixture"],
    "workflows.imported_layers": ["Imported", "import_layers"],
    "workflows.kit": ["build_kit"],
    "workflows.kit_check": ["check_kit"],
    "workflows.plate": ["mesh_plate"],
    # Measuring
    "core.scan_plan": ["simulate_scan"],
    "core.scan": ["Scan"],
    "formats.arrays": ["read_array"],
    "formats.calibration_file": ["read_calibration"],
    "formats.scan_file": ["write_scan"],
    "metrology.calibration": ["Calibration"],
    "metrology.pcc": ["scan_pcc"],
    "metrology.period": ["fit_period"],
    "metrology.reference": ["Reference"],
    "metrology.surface": ["compare_surface"],
    "reports.pictures": ["draw_scan", "stretch_contrast"],
    "workflows.experiment": ["analyze"],
    "workflows.material": ["measure_material"],
    "workflows.measure": ["inspect_scan", "measure_bare_beam", "measure_pcc", "measure_period"],
    "workflows.scan": ["read_scan"],
    "workflows.scan_options": ["ScanOptions"],
    "workflows.surface": ["measure_surface", "read_surface"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fabkit' has no attribute '{name}'")
    return getattr(import_module(f"fabkit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
