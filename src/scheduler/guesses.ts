import { objectKey, type Pod } from '../lib/objects.js';

export type GuessOutcome = 'right' | 'wrong' | 'expired' | 'withdrawn';
/** Far more than a scheduler has in flight. It bounds memory, whoever sends the requests. */
const MAX_GUESSES = 50_000;

/** The node that a pod is expected to get. The scheduler does not say, and its binding may queue for many seconds. */
export interface Guess {
  pod: Pod;
  nodeName: string;
  claimKeys: string[];
  expiresMs: number;
}

export function podId(pod: Pod): string {
  return pod.metadata.uid || objectKey(pod);
}

/** The open guesses, oldest first. `onChange` is told of each one that starts or ends. */
export class Guesses {
  readonly outcomes: Record<GuessOutcome, number> = { right: 0, wrong: 0, expired: 0, withdrawn: 0 };
  private readonly byPod = new Map<string, Guess>();
  private readonly byClaim = new Map<string, Guess>();

  constructor(private readonly onChange: (guess: Guess) => void) {}

  get size(): number {
    return this.byPod.size;
  }

  ofPod(id: string): Guess | undefined {
    return this.byPod.get(id);
  }

  ofClaim(key: string): Guess | undefined {
    return this.byClaim.get(key);
  }

  add(guess: Guess): void {
    this.end(podId(guess.pod), 'withdrawn');
    this.byPod.set(podId(guess.pod), guess);
    for (const key of guess.claimKeys) this.byClaim.set(key, guess);
    this.onChange(guess);
  }

  end(id: string, outcome: GuessOutcome): void {
    const guess = this.byPod.get(id);
    if (!guess) return;
    this.byPod.delete(id);
    for (const key of guess.claimKeys) if (this.byClaim.get(key) === guess) this.byClaim.delete(key);
    this.outcomes[outcome]++;
    this.onChange(guess);
  }

  /** The claim's node is now a fact, or the claim is gone. Its pod's guess stands until the pod is bound. */
  settleClaim(key: string): void {
    this.byClaim.delete(key);
  }

  expire(nowMs: number): void {
    for (const [id, { expiresMs }] of this.byPod) {
      if (expiresMs > nowMs && this.byPod.size < MAX_GUESSES) break;
      this.end(id, 'expired');
    }
  }
}
