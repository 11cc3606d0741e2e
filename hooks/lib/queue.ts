/** Runs `job` after the earlier jobs of `owner`. Its rejection reaches its own caller only. With no `job`, only waits. */
type Enqueue = <T = void>(owner: object, job?: () => Promise<T> | T) => Promise<T>

/** Creates a serial queue for each `owner`, so that a module can keep its queue private. */
export function createQueue(): Enqueue {
  const tails = new WeakMap<object, Promise<unknown>>()
  return (owner, job) => {
    const result = Promise.resolve(tails.get(owner)).then(job)
    tails.set(owner, Promise.allSettled([result]))
    return result
  }
}
