"""Solve one periodic cut with Meep (2-D FDTD, E along the ridges). Needs only NumPy and Meep.

python meep_cut.py CUT.npz FIELDS.npz
"""

import sys

import meep
import numpy as np

CELLS_PER_MM, ABSORBER_MM, SOURCE_Z_MM = 40, 1.0, -0.5


def solve(cut, with_plates):
    """The field at the detector, or at z = 0 in empty space. Meep's y is fabkit's z."""
    pitch, frequency = float(cut["pitch_mm"]), 1 / float(cut["wavelength_mm"])
    width = cut["thickness_mm"].shape[1] * pitch
    seen_at = float(cut["detector_z_mm"]) if with_plates else 0.0
    low, high = SOURCE_Z_MM - 0.5 - ABSORBER_MM, seen_at + 0.5 + ABSORBER_MM
    middle = (low + high) / 2
    permittivity = complex(cut["index"]) ** 2
    loss = 2 * np.pi * frequency * permittivity.imag / permittivity.real
    resin = meep.Medium(epsilon=permittivity.real, D_conductivity=loss)
    ridges = [
        meep.Block(
            meep.Vector3(pitch, depth, meep.inf),
            center=meep.Vector3((column + 0.5) * pitch - width / 2, face + depth / 2 - middle),
            material=resin,
        )
        for face, plate in zip(cut["faces_mm"], cut["thickness_mm"], strict=True)
        for column, depth in enumerate(plate)
    ]
    phase = cut["diffuser_rad"]
    centres = (np.arange(len(phase)) + 0.5) * pitch - width / 2
    source = meep.Source(
        meep.GaussianSource(frequency, fwidth=0.2 * frequency),
        meep.Ez,
        center=meep.Vector3(0, SOURCE_Z_MM - middle),
        size=meep.Vector3(width),
        amp_func=lambda at: np.exp(1j * np.interp(at.x, centres, phase, period=width)),
    )
    simulation = meep.Simulation(
        cell_size=meep.Vector3(width, high - low),
        resolution=CELLS_PER_MM,
        boundary_layers=[meep.PML(ABSORBER_MM, meep.Y)],
        geometry=ridges if with_plates else [],
        sources=[source],
        k_point=meep.Vector3(),
    )
    line = {"center": meep.Vector3(0, seen_at - middle), "size": meep.Vector3(width)}
    monitor = simulation.add_dft_fields([meep.Ez], [frequency], **line)
    simulation.run(until_after_sources=80)
    x = np.array(simulation.get_array_metadata(dft_cell=monitor)[0])
    count = round(width * CELLS_PER_MM)
    wanted = (np.arange(count) + 0.5) / CELLS_PER_MM - width / 2
    spectrum = np.fft.fft(np.interp(wanted, x, simulation.get_dft_array(monitor, meep.Ez, 0)))
    return np.fft.ifft(spectrum * (abs(np.fft.fftfreq(count, 1 / CELLS_PER_MM)) < frequency))


if __name__ == "__main__":
    meep.verbosity(0)
    given = np.load(sys.argv[1])
    np.savez(sys.argv[2], field_in=solve(given, False), field_out=solve(given, True))
