import { setTimeout as sleep } from 'node:timers/promises'
import { type DemoStep, runDemoScenario } from '../tests/support/demo-scenario.ts'
import { TestEnvironment } from '../tests/support/environment.ts'

const CAPTIONS: Record<DemoStep, string> = {
  morning: 'The next morning, with nothing set up: /now says where you left off.',
  band: 'Work. The band has the meter, and says when you drift.',
  board: '/now board: triage ideas by keyboard.',
  drift: '/drift: the receipt.',
  handoff: 'Press Handoff now: one request writes the note, and the conversation is cleared.',
  pickup: 'The next prompt carries the note, the files and your own words. /now brief shows it.',
}

const testEnv = await TestEnvironment.create()
console.log('The real Claude Code, in a throwaway home and repository, against a scripted model.')
try {
  await runDemoScenario(testEnv, async (step, { screen }) => {
    console.log(`\n━━ ${CAPTIONS[step]}\n\n${screen.replace(/\n{3,}/g, '\n\n')}`)
    if (process.stdout.isTTY) await sleep(3000)
  })
} finally {
  await testEnv.close()
}
