// Times a snapshot and a comparison with real git, through the same code as a session.
import { computeDifference, takeSnapshot } from '../../hooks/storage/git/snapshot.ts'
import { runOnDisk } from '../tests/support/disk-session.ts'
import { formatNumber, getMedian, printTable } from './measure.ts'

const REPOSITORIES = [
  { trackedCount: 200, untrackedCount: 0 },
  { trackedCount: 200, untrackedCount: 5000 },
  { trackedCount: 100_000, untrackedCount: 0 },
  { trackedCount: 100_000, untrackedCount: 5000 },
]
const SAMPLE_COUNT = 5

async function measureMedianMs(task: () => Promise<unknown>): Promise<string> {
  const durations: number[] = []
  while (durations.length < SAMPLE_COUNT) {
    const startMs = performance.now()
    await task()
    durations.push(performance.now() - startMs)
  }
  return formatNumber(getMedian(durations))
}

export async function benchmarkSnapshots(): Promise<void> {
  const rows: (string | number)[][] = []
  for (const { trackedCount, untrackedCount } of REPOSITORIES)
    await runOnDisk(async (machine, startSession) => {
      for (let index = 0; index < trackedCount; index++)
        machine.writeFile(`src/${index % 500}/${index}.js`, `${index % 100}`)
      machine.runShell('git add -A && git -c gc.auto=0 commit -qm Files && sleep 1 && git status')
      for (let index = 0; index < untrackedCount; index++)
        machine.writeFile(`new/${index % 50}/${index}.js`, `${index}`)
      machine.writeFile('src/app.js', 'edited')
      const session = await startSession()
      const { project } = session.runtime
      const snapshotMs = await measureMedianMs(() => takeSnapshot(project, () => true))
      const comparisonMs = await measureMedianMs(() => computeDifference(project, 'HEAD', () => true))
      await session.runTurn('Run the tests.')
      // Each sample ends while its snapshot is still being taken.
      const runMs: number[] = []
      while (runMs.length < SAMPLE_COUNT) {
        await session.runJsonCommand('/now')
        const startMs = performance.now()
        await session.callTool('Bash', { command: 'npm test' }, { result: { stdout: '# pass 1' } })
        await session.submit('Go on.')
        runMs.push(performance.now() - startMs)
      }
      rows.push([trackedCount, untrackedCount, snapshotMs, comparisonMs, formatNumber(getMedian(runMs))])
    })
  printTable(
    'Snapshots (median ms)',
    ['Tracked files', 'Untracked', 'Snapshot', 'Comparison', 'A test call and the next prompt'],
    rows,
  )
}
