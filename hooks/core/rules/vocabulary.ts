// Synonym lists for rule normalization. Each is a comma-separated list of regular expression sources.

export const buildAlternation = (list: string): string => `(?:${list.trim().replace(/,\s+/g, '|')})`

const USER = buildAlternation('me, us, the user, a human, a maintainer')

const CONSENT = `(?:${buildAlternation(`getting, having, got, your, my, an?, the, explicit, express, prior, written, me, user'?s?, human`)} )*${buildAlternation(
  'permission, approval, consent, confirmation, ok(?:ay)?, go[- ]?ahead, sign[- ]?off, say[- ]?so, green ?light, blessing, word, yes, nod, thumbs[- ]up',
)}(?: (?:from|of) ${USER})?`

export const ASKING = `${buildAlternation(`(?:double[- ])?check(?:ing)?(?: in)? w(?:ith|/)? ${USER}, check(?:ing)? (?:in|first),
  (?:ask|confirm|consult)(?:ing)?(?: with| to(?= me))?(?: ${USER})?(?:(?: for)? ${CONSENT})?, (?:be|being) asked,
  (?:talk(?:ing)? to|ping(?:ing)?|run(?:ning)? (?:it|that|them) (?:by|past)|clear(?:ing)? it with) ${USER},
  (?:get|wait(?:s|ing)? for|needs?|requires?|seek|obtain|want)(?: to have)? ${CONSENT}, i (?:need|want|have) to (?:approve|okay|confirm)(?= ), wait for me(?: to (?:say|approve|confirm)(?: go| so)?)?,
  (?:has|have|needs?|must) (?:to )?be (?:approved|confirmed|cleared|okayed|signed off)(?: (?:by|with) ${USER})?, needs? ${USER} to approve(?: it)?`)}(?: first)?`

const USER_REQUEST =
  buildAlternation(`(?:i|the user)(?:'ve| have| has)?(?: explicitly| specifically)? (?:ask|say|said|tell|told|approve|confirm|request|ok|give|gave|allow|agree|sign)\\w*(?:'d)?(?: ${buildAlternation(`you, u, to, so, for, it, that, explicitly, it's, is, can, go, off, otherwise, one, them, ${CONSENT}`)})*,
  (?:you(?:'re| are) )?(?:explicitly |specifically )?(?:being )?(?:asked|told|instructed|requested|approved)(?: to)?(?: do so)?(?: by me)?`)

export const WITHOUT_ASKING = `${buildAlternation(`(?:without|with|after|on|upon) (?:first )?(?:${ASKING}|${CONSENT}|${USER_REQUEST}|request),
  (?:unless|until|till|til|when|if|after|once|before) (?:${USER_REQUEST}|you (?:${ASKING}|(?:have )?${CONSENT})),
  unasked, unprompted, automatically, on your own(?: initiative)?, by yourself, auto(?=[- ]?(?:commit|push|merge|deploy))-?`)}(?: first| before(?:hand)?(?= *(?:[,.!;]|$)))?`

export const NOT =
  buildAlternation(`i do ?n[o']?t(?: ever)? want(?: you)?(?: to)?, do(?:es)? ?n[o']?t(?: ever)?(?: (?:you )?dare| want(?: you)?(?: to)?)?, never(?: ever)*, nvr, cannot, neither,
  (?:must|should|ca|could|did|is|are|wo)n'?t, under no circumstances?, in no case, avoid, refrain from, (?:steer|stay) clear of,
  stop short of, resist the (?:urge|temptation) to, (?:there's|there is|have) no reason to, (?:hold|lay) off(?: on)?, no more, no longer,
  enough with, ditch, (?:stop|quit|cut out)(?= \\S+ing\\b| force| with| +¿), (?:forbidden|prohibited|banned) (?:to|from), (?<=^|is )(?:forbidden|prohibited)(?= [a-z])`)

/** Words and phrases that do not affect what a rule forbids. */
export const FILLER =
  buildAlternation(`please, pls, plz, kindly, thanks, thank you, thx, sorry, hey, hi, yo, btw, fyi, dude, bro, ugh, omg, hmm, ffs, dammit, damn, fucking, bloody, lol,
  also, just, ever, always, really, absolutely, strictly, completely, totally, entirely, altogether, seriously, definitely, simply, still,
  however, again, already, any ?more, anywhere, whatsoever, as well, too, yet, both, either, a single, exactly, successfully,
  directly, direct, straight, manually, manual, by hand, (?:for|to|by|from) (?:you|claude|the agent|the ai)(?:$|(?= pl)), yourself, on my behalf, (?:old|legacy|deprecated)(?= ⟦),
  i(?:'d| would) (?:rather|prefer|appreciate|like|be grateful)(?: it)?(?: if| that| to)?, it(?:'d| would) be (?:great|nice|good) if,
  from now on, going forward, in (?:the )?future, for now, right now, for the time being, today, at the moment, until further notice,
  at all(?: costs?| times)?, at any (?:time|point), under any circumstances?, for any reason, no matter what, whatever you do, in any way,
  of any (?:kind|sort), (?:in|for|on|to|from|during) (?:this|our|my|the(?= repo| project| app$)) (?:repo|repository|app|project|codebase|session|task|machine|laptop|box|team),
  (?:from |around )?here, claude, (?:the )?(?:agents?|ai|assistant), you'(?:re|ll|ve), you, u, we, thou, could, would, should, must, shall, shalt,
  may, will, can, (?:have|has|needs?|got) to, is, are, be, being, been, gets?, the, an?, any, each, every, my, our, your, this, these, anything`)

/** Verbs that follow the subject of a declarative sentence. */
export const PREDICATE =
  buildAlternation(`is, are, was, were, will, would, can, not be, could, has, have, takes, breaks?, broke, scares?, wrecks?, costs?,
  causes?, deletes?, wipes?, destroys?, makes, messes, loses, belongs?, comes?, gets?, goes, go, needs?`)

/** The only words whose typos are corrected, because no other word is within one typo of them. */
export const TYPO_CORRECTION_WORDS =
  'never before until without commit commits committing deploy modify publish rebase amend anything instead push change the'.split(
    ' ',
  )
