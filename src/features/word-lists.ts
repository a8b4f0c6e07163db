// Model-written English word lists. Saved weights depend on them. In other languages, their features are near zero.

/** Each category is a list of lower-case tokens. */
export const WORD_LISTS = {
  stopWords: `a about above after again against all also although am among an and another any anyone anything are aren't
    around as at be because been before being below between both but by can can't cannot could couldn't did didn't do does
    doesn't doing don't down during each either else enough even ever every everyone everything few for from had has have
    haven't having he her here hers herself him himself his how however i i'd i'll i'm i've if in into is isn't it it's its
    itself just least less many may me might more most much must my myself neither never no none nor not nothing now of off
    often on once one only or other others our ours out over own perhaps rather same she should shouldn't since so some
    someone something still such than that that's the their them themselves then there there's therefore these they they're
    this those though through thus to too under until up upon us very was wasn't we we're well were what when where whether
    which while who whom whose why will with within without won't would wouldn't yet you you'd you'll you're you've your
    yours yourself`,
  firstPersonSingular: "i i'd i'll i'm i've me mine my myself",
  firstPersonPlural: "we we'd we'll we're we've our ours ourselves us",
  secondPerson: "you you'd you'll you're you've your yours yourself yourselves",
  indefiniteArticles: "a an",
  definiteArticles: "the",
  hedges: `apparently appear appears arguably can could generally largely likely may maybe might mostly often perhaps
    possibly presumably probably roughly seem seemed seems sometimes somewhat suggest suggests tend tends typically usually`,
  examples: "example examples instance imagine suppose",
  negations: `aren't can't cannot couldn't didn't doesn't don't hadn't hasn't haven't isn't neither never no nobody none nor
    not nothing shouldn't wasn't weren't won't wouldn't`,
  contrasts:
    "actually although but despite disagree except however instead nevertheless though unless whereas wrong yet",
  concessions: "agree agreed concede fair granted interesting point thank thanks true",
  insults: `arrogant ass asshole assholes bastard bigot bitch braindead brainless bullshit clown clueless coward crap cretin
    cunt degenerate delusional dick dickhead dimwit dipshit disgrace disgusting douche douchebag dumb dumbass dumbest fool
    freak fuck fucker fucking garbage halfwit hypocrite idiot idiotic idiots ignorant illiterate imbecile incompetent jackass
    jerk laughable liar loser losers moron moronic morons nitwit parasite pathetic prick retard retarded scum scumbag shit
    shitty spineless stfu stupid stupidest stupidity trash twat twit useless wanker worthless`,
  /** Every pattern in stance-features.ts contains one of these, which is much faster to test. */
  hostileCues: "cares dead fuck grow hell kill life lost piss screw shut",
  agreementCues: "agree agreed concur correct mind nailed post put right said same spot true view",
  commas: ",",
  questionMarks: "? ？",
  exclamationMarks: "! ！",
  parentheses: "(",
} as const;

export type WordCategory = keyof typeof WORD_LISTS;
const CATEGORY_NAMES = Object.keys(WORD_LISTS) as WordCategory[];

/** Each category's bit index in a token's category mask. */
export const CATEGORY_INDICES = Object.fromEntries(CATEGORY_NAMES.map((name, index) => [name, index])) as Record<
  WordCategory,
  number
>;

export const listWords = (category: WordCategory): string[] => WORD_LISTS[category].split(/\s+/);

const CATEGORY_MASKS = new Map<string, number>();
for (const [index, name] of CATEGORY_NAMES.entries()) {
  for (const token of listWords(name)) CATEGORY_MASKS.set(token, (CATEGORY_MASKS.get(token) ?? 0) | (1 << index));
}

export const getCategoryMask = (token: string): number => CATEGORY_MASKS.get(token) ?? 0;

export const hasCategory = (mask: number, category: WordCategory): boolean =>
  (mask & (1 << CATEGORY_INDICES[category])) !== 0;
