export type NumericString = `${number}` | string;
export type SignalValueType = NumericString | number | bigint | boolean | SignalValueType[] | CircuitSignals;
export interface CircuitSignals {
  [signal: string]: SignalValueType;
}
export type PublicSignals = NumericString[];

export interface Groth16Proof {
  pi_a: NumericString[];
  pi_b: NumericString[][];
  pi_c: NumericString[];
  protocol: string;
  curve: string;
}

export interface Proved {
  proof: Groth16Proof;
  publicSignals: PublicSignals;
}

/** A file's path or its bytes, in any of the forms that snarkjs takes. */
export type ZKArtifact = string | Uint8Array | { type: string; data?: Uint8Array; fileName?: string };

/** snarkjs's further arguments, such as its logger, are accepted and ignored. */
export interface Groth16 {
  fullProve(input: CircuitSignals, wasm: ZKArtifact, zkey: ZKArtifact, ...ignored: unknown[]): Promise<Proved>;
  prove(zkey: ZKArtifact, witness: ZKArtifact, ...ignored: unknown[]): Promise<Proved>;
  verify(vkey: object, publicSignals: (NumericString | bigint)[], proof: object, ...ignored: unknown[]): Promise<boolean>;
}

/** Proves at `MILLRACE_URL`, with `MILLRACE_TOKEN`, if that is set, and otherwise on this host. */
export const groth16: Groth16;

/** Proves on the service at this URL. A key is the service's circuit with the same bytes, or a circuit's name. */
export function connect(url: string | URL, options?: { token?: string }): { groth16: Groth16 };

export class MillraceError extends Error {
  constructor(code: string, message: string);
  /** `bad_input` or `unsatisfied` if the caller's input is at fault; otherwise another of the HTTP API's codes. */
  readonly code: string;
}
