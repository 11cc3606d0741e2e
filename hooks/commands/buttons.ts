import { syncSession } from '../effects/conversation.ts'
import { catchAndReport } from '../effects/errors.ts'
import { putClearInPrompt, requestHandoff } from '../effects/handoff.ts'
import { skipNote } from '../effects/note-offer.ts'
import type { Runtime } from '../effects/runtime.ts'
import type { BandButton } from '../state/band.ts'

export async function pressBandButton(runtime: Runtime, button: BandButton): Promise<void> {
  await catchAndReport(runtime, 'The button did not work', async () => {
    if (button === 'clear') return putClearInPrompt(runtime)
    await syncSession(runtime)
    if (button === 'skip') await skipNote(runtime)
    else if (button === 'handoff') requestHandoff(runtime, 'clear', '')
    else runtime.dispatch({ type: button === 'cancel' ? 'handoff/cancelled' : 'freshStart/requested' })
  })
}
