"""Drives all five calls of LocalizationService from Python.

Generate the bindings from the .proto files, then run this against a server:

    mkdir -p build/python
    protoc -I proto --python_out=build/python --pyi_out=build/python --grpc_out=build/python \\
        --plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin proto/fleetloc/v1/*.proto
    PYTHONPATH=build/python python3 examples/python/client.py 127.0.0.1:50051
"""

import math
import sys
from urllib.parse import quote

import grpc
from fleetloc.v1 import localization_pb2 as api
from fleetloc.v1.belief_pb2 import STATE_TRACKING, Estimate, State
from fleetloc.v1.geometry_pb2 import Pose, Region
from fleetloc.v1.localization_pb2_grpc import LocalizationServiceStub
from fleetloc.v1.map_pb2 import Map, OccupancyGrid
from fleetloc.v1.observation_pb2 import Scan

MAP = "example-grid"
SESSION = "example-python"
# A proxy routes by this header. gRPC sets no deadline unless it is asked to.
CALL = {"metadata": [("fleetloc-session", quote(SESSION, safe=""))], "timeout": 30}

ROOM_X_M, ROOM_Y_M, CELL_M = 10.0, 6.0, 0.05
BEAMS = 180


def room() -> Map:
    """An empty room whose walls run through the centres of the outermost cells."""
    width, height = round(ROOM_X_M / CELL_M) + 1, round(ROOM_Y_M / CELL_M) + 1
    wall = bytes([100] * width)
    floor = bytes([100] + [0] * (width - 2) + [100])
    grid = OccupancyGrid(
        width=width,
        height=height,
        resolution_m=CELL_M,
        origin=Pose(x_m=-CELL_M / 2, y_m=-CELL_M / 2),
        cells=wall + floor * (height - 2) + wall,
    )
    return Map(grid=grid)


def scan_at(x_m: float, y_m: float) -> Scan:
    """What a lidar that faces along x would see."""
    scan = Scan(angle_min_rad=0.01, angle_increment_rad=math.tau / BEAMS)
    for beam in range(BEAMS):
        angle = scan.angle_min_rad + beam * scan.angle_increment_rad
        dx, dy = math.cos(angle), math.sin(angle)
        to_end = ((ROOM_X_M if dx > 0 else 0) - x_m) / dx
        to_side = ((ROOM_Y_M if dy > 0 else 0) - y_m) / dy
        scan.ranges_m.append(min(to_end, to_side))
    return scan


class Robot:
    """Drives along x, with odometry that overstates every distance by a tenth."""

    def __init__(self, stub: LocalizationServiceStub, x_m: float, y_m: float) -> None:
        self.stub, self.x_m, self.y_m = stub, x_m, y_m
        self.sequence = 0
        prior = api.GaussianPrior(mean=Pose(x_m=x_m, y_m=y_m))
        reset = api.ResetRequest(session=SESSION, map=MAP, gaussian=prior)
        self.epoch: int = stub.Reset(reset, **CALL).epoch

    def step(self) -> None:
        self.sequence += 1
        self.x_m += 0.1
        request = api.UpdateRequest(
            session=SESSION,
            epoch=self.epoch,
            sequence=self.sequence,
            stamp_s=0.1 * self.sequence,
            odometry=Pose(x_m=0.11 * self.sequence),
            scans=[scan_at(self.x_m, self.y_m)],
        )
        self.estimate: Estimate = self.stub.Update(request, **CALL).estimate

    def report(self, label: str, estimate: Estimate) -> None:
        error_m = math.hypot(estimate.pose.x_m - self.x_m, estimate.pose.y_m - self.y_m)
        print(f"{label}: {State.Name(estimate.state)}, {error_m:.3f} m off")
        if estimate.state != STATE_TRACKING or error_m > 0.1:
            sys.exit("the robot is not localized")


def main(address: str) -> None:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = LocalizationServiceStub(channel)
        loaded = stub.LoadMap(iter([api.LoadMapRequest(name=MAP, map=room())]), timeout=30)
        print(f"loaded: {loaded.map.occupied_cells} occupied cells")

        robot = Robot(stub, x_m=2, y_m=2)
        for _ in range(30):
            robot.step()
        robot.report("driven", robot.estimate)

        # The room looks the same after half a turn, so say which half the robot was carried to.
        robot.x_m, robot.y_m = 1, 4.5
        west = Region(max_x_m=ROOM_X_M / 2, max_y_m=ROOM_Y_M)
        carried = api.KidnapRequest.Carried(region=west)
        stub.Kidnap(api.KidnapRequest(session=SESSION, carried=carried), **CALL)
        for _ in range(20):
            robot.step()

        beliefs = stub.GetBelief(api.GetBeliefRequest(session=SESSION, max_particles=100), **CALL)
        belief = next(beliefs).belief
        beliefs.cancel()
        robot.report(f"carried, {len(belief.particles.x_m)} particles", belief.estimate)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:50051")
