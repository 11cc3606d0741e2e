/** `key` identifies the branch in stored records. */
export type Head = { branch?: string; revision?: string; key: string }

/** The most recent result of querying git. */
export type GitStatus = {
  revision?: string
  commits: readonly Commit[]
  /** Undefined if the repository has no remote. */
  unpushedCount?: number
  uncommitted?: { count: number; paths: readonly string[] }
}

/** Returns the part of the branch name that `key` preserves, without the hash suffix. */
export const getBranchFromKey = (key: string): string => key.replace(/-\w{10}$/, '')

export type Commit = { sha: string; authoredAt: number; committedAt: number; subject: string }
