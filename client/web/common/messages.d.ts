// The JSON form of page.proto and of the API's messages, as far as the pages read them.

export interface Point {
  x_m: number;
  y_m: number;
}
export interface Pose extends Point {
  yaw_rad: number;
}
export interface Covariance {
  xx: number;
  xy: number;
  yy: number;
  yaw_yaw: number;
}
export interface Gaussian {
  mean: Pose;
  covariance: Covariance;
}
export interface Twist {
  forward_m_s: number;
  turn_rad_s: number;
}
export interface Polygon {
  vertices: Point[];
}
export interface Region {
  min_x_m: number;
  min_y_m: number;
  max_x_m: number;
  max_y_m: number;
  yaw_rad?: number;
  yaw_tolerance_rad?: number;
}

export interface OccupancyGrid {
  width: number;
  height: number;
  resolution_m: number;
  origin?: Pose;
}
export interface MapPicture {
  map: {
    grid?: OccupancyGrid;
    floor_plan?: { boundary: Polygon; blocks: Polygon[] };
    landmarks: (Point & { id?: number })[];
    zones: { kind: string; area: Polygon }[];
    bounds?: Region;
    movable_areas: Polygon[];
    fixed_areas: Polygon[];
  };
  runs: number[];
  movability_runs: number[];
  change_runs: number[];
}
export interface MapInfo {
  name: string;
  digest: string;
  version: number;
}
export interface MapRequest {
  map: string;
  version?: number;
  proposed?: boolean;
}
/** JSON has 64-bit numbers as text. */
export interface ChangedCells {
  appeared: string;
  vanished: string;
  discovered: string;
}
export interface MapVersion {
  version: number;
  digest: string;
  cause:
    "CAUSE_UNSPECIFIED" | "CAUSE_UPLOAD" | "CAUSE_PUBLISH" | "CAUSE_SCHEDULE" | "CAUSE_ROLLBACK";
  time?: string;
  author: string;
  restored_version: number;
  changed?: ChangedCells;
}
export interface MapChanges {
  changed?: ChangedCells;
  version: number;
  resolution_m: number;
  patch_side_m: number;
  patches: (Point & { kind: "KIND_APPEARED" | "KIND_VANISHED"; persistence: number })[];
}

export type State =
  | "STATE_UNSPECIFIED"
  | "STATE_SEARCHING"
  | "STATE_AMBIGUOUS"
  | "STATE_TRACKING"
  | "STATE_ODOMETRY_ONLY"
  | "STATE_LOST";
export type BeamClass =
  "BEAM_CLASS_HIT" | "BEAM_CLASS_BLOCKED" | "BEAM_CLASS_THROUGH_WALL" | "BEAM_CLASS_UNMAPPED";
export interface Estimate {
  state: State;
  pose?: Pose;
  covariance?: Covariance;
  map_fit: number;
  jump_count: number;
  diagnostics?: {
    particle_count: number;
    effective_sample_size: number;
    hypothesis_count: number;
    resampled: boolean;
  };
}
export interface Particles {
  origin?: Point;
  x_m: number[];
  y_m: number[];
  yaw_rad: number[];
  weights: number[];
}
export interface Stages {
  predicted: Particles;
  weighted: Particles;
  resampled?: Particles;
}
export interface Belief {
  epoch: string;
  sequence: string;
  map: string;
  estimate: Estimate;
  /** Only those on another floor name their map. */
  clusters: (Gaussian & { weight: number; map?: string })[];
  particles?: Particles;
  scan?: { x_m: number[]; y_m: number[]; classes: BeamClass[] };
}
export type Options = Record<string, Record<string, number | string | boolean>>;

export interface Path {
  time_s: number[];
  x_m: number[];
  y_m: number[];
  yaw_rad: number[];
}
export interface Series {
  time_s: number[];
  values: number[];
}
export interface StateSpan {
  state: State;
  from_s: number;
  to_s: number;
  updates: number;
}
export interface Report {
  /** Base64. */
  title: string;
  figures: { label: string; value: string }[];
  map: MapPicture;
  estimate: Path;
  odometry: Path;
  reference: Path;
  position_error_m: Series;
  heading_error_deg: Series;
  map_fit: Series;
  states: StateSpan[];
}

export interface Site {
  caller: { name: string; role: "ROLE_ROBOT" | "ROLE_VIEWER" | "ROLE_OPERATOR" };
  scenarios: { name: string; description: string }[];
}
export interface Robot {
  name: string;
  map: string;
  map_digest: string;
  state: State;
  pose?: Pose;
  map_fit: number;
  idle_s: number;
}
export interface WatchEvent {
  fleet?: { robots: Robot[] };
  belief?: Belief;
  failure?: { code: string; message: string };
}
export interface Frame {
  time_s: number;
  truth: Pose;
  belief: Belief;
  stages?: Stages;
  sightings: { range_m?: number; bearing_rad?: number }[];
  zone_detections: { kind: string; detected: boolean }[];
  ekf?: Gaussian;
}

/** Each of the dashboard's calls that answers in JSON, as [request, response]. */
export interface Calls {
  GetSite: [object, Site];
  ListMaps: [object, { maps: MapInfo[] }];
  GetMapPicture: [MapRequest, MapPicture];
  CompareMaps: [{ before: MapRequest; after: MapRequest }, MapPicture];
  GetMapHistory: [{ map: string }, { versions: MapVersion[] }];
  PublishMap: [
    { map: string; areas: Polygon[]; expected_version: number },
    { version?: MapVersion },
  ];
  RollBackMap: [
    { map: string; version: number; expected_version: number },
    { version?: MapVersion },
  ];
  GetMapChanges: [{ map: string }, MapChanges];
  Kidnap: [{ session: string; carried?: { region?: Region }; drill?: { offset: Pose } }, object];
  StartRun: [
    {
      scenario: string;
      seed: number;
      pose_known: boolean;
      textbook: boolean;
      previous_run: string;
      options: Options;
    },
    { run: string; map: MapPicture; options: Options; frame: Frame },
  ];
  Step: [
    { run: string; drive?: Twist; kidnap: boolean; options?: Options; stages: boolean },
    Frame,
  ];
}
