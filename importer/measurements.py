"""What a build costs, and how fast it runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurements:
    pipeline: str
    target: str
    build_seconds: float
    library_bytes: int | None = None
    """None where the build could not be linked."""
    latency_ms: float | None = None
    onnxruntime_latency_ms: float | None = None
    threads: int | None = None
    input_shapes: dict[str, list[int]] | None = None
    """The shapes at which the latencies were measured."""

    def summary(self) -> str:
        parts = [f"{self.pipeline} build in {self.build_seconds:.1f} s"]
        if self.library_bytes is not None:
            parts.append(f"library {self.library_bytes / 1e6:.2f} MB")
        if self.latency_ms is not None:
            peer = self.onnxruntime_latency_ms
            beside = "" if peer is None else f" (ONNX Runtime {peer:.2f} ms)"
            shapes = dict.fromkeys("×".join(map(str, s)) for s in (self.input_shapes or {}).values() if s)
            at = f" at {', '.join(list(shapes)[:3])}" if shapes else ""
            parts.append(f"latency {self.latency_ms:.2f} ms{beside}{at}")
        return ", ".join(parts)
