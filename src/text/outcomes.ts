// Recognizes wording that reveals how a discussion went. Every quantifier is bounded, so matching takes linear time.

export type TextKind = "post" | "comment";

const createPattern = (...alternatives: string[]): RegExp => new RegExp(alternatives.join("|"), "i");

/** Excludes Greek words and quantities such as "Δt". */
const DELTA_SYMBOL = String.raw`(?:[∆Δ](?![α-ωά-ώ]|\w\b)|&(?:amp;)?#(?:8710|916);|!delta\b)`;
/** Excludes rivers, virus variants and other common senses of the word. */
const DELTA = String.raw`(?:(?<!river |nile |mississippi )\bdeltas?\b(?! (?:variant|air|force|function|wave|flight|region|of\b))|${DELTA_SYMBOL})`;
const VIEW = String.raw`(?:view(?:point)?|mind|opinion|position|stance|perspective)s?\b`;
const ADVERBS = String.raw`(?:(?:\w{2,12}ly|been|now|still|not|since|somewhat|indeed|already|(?:kind|sort) of) ){0,4}`;
const CHANGED = String.raw`(?:changed|shifted|swayed|altered|reversed|c['’]e?d)\b`;
const USER = String.raw`(?:/|\b)u/[\w-]`;
const THANKS = String.raw`\b(?:thanks|thank(?: you)?|thx|ty|cheers)\b`;
const EVERYONE = String.raw`(?:every(?:one|body)|(?:you |y['’]?)?all|guys|folks|those)\b`;
const RESPONSES = String.raw`(?:replies|responses|comments|answers|discussions?|input|feedback|debate|posts|arguments)\b`;
const SENTENCE_START = String.raw`^\W{0,20}(?:(?:ok(?:ay)?|well|so|alright|wow|note|p\.?s|i think)\W{1,4}){0,4}`;
const REWARD = `(?:${DELTA}|(?:gold|silver|awards?|upvotes)\\b(?! [a-z]{4}(?<!kind)))`;

/** Statements of the outcome that a post or a comment can make. */
const COMMON_STATEMENTS = [
  String.raw`(?:${THANKS}[^.!?]{0,30}\bfor|\bappreciate) (?:(?:the|my|your|that|this|all|first|reddit|giving me|awarding me|an?) ){0,4}${REWARD}`,
  String.raw`${SENTENCE_START}(?:${VIEW} ${ADVERBS}changed|deltas? (?:awarded|received|earned))[^\w∆Δ?]{0,10}$`,
];
const COMMENT_STATEMENT = createPattern(
  ...COMMON_STATEMENTS,
  String.raw`\b(?:first|got (?:a|my|the)|(?:gave|given|awarded) me (?:a|the)|earned (?:me )?my) ${DELTA}(?<!\b(?:you|he|she|they|this|that|it) got \w{1,3} \w{5,6})`,
  String.raw`\b(?:glad|happy) (?:that )?(?:i|this|it|to)(?: (?:could|have|was able to|helped(?: to)?))? (?:changed? your ${VIEW}|(?:convince|persuade)d? (?:you|op)\b)`,
  `${SENTENCE_START}(?:op(?:['’]s)? ${VIEW} (?:has |was |is )?${ADVERBS}changed|(?:i|this) changed op['’]?s ${VIEW}|op (?:has )?changed (?:his|her|their) ${VIEW})`,
);
const POST_STATEMENT = createPattern(
  ...COMMON_STATEMENTS,
  String.raw`(?:\bmy ${VIEW} (?:on this )?(?:has|have|is|was|hasn['’]t)|${SENTENCE_START}(?:consider my |my )?${VIEW}|\bsays view) ${ADVERBS}${CHANGED}(?! (?:over|since|when|after|as|during|throughout|from|many|several|a lot|in (?:the|recent|college)|by (?!${USER}|you))\b)`,
  String.raw`(?:${USER}[^.!?]{0,80}|\byou(?: guys| all)?(?:['’]ve)? |${SENTENCE_START}[a-z]{1,20}[\d_]\w{0,20} )(?:ha(?:s|ve) )?${ADVERBS}(?:${CHANGED} my (?:${VIEW}|v\b)|(?:convinced|persuaded) me)`,
  String.raw`${SENTENCE_START}i(?:['’]ve| have) ${ADVERBS}(?:changed my ${VIEW}|had my ${VIEW} changed)(?! (?:over|since|before|about|on (?!this)|many|several|in)\b)`,
  `${DELTA} (?:(?:has|have|was|were) ${ADVERBS})?(?:awarded|given|below|(?:go(?:es)? )?(?:to|for) ${USER})`,
  String.raw`\b(?:i(?:['’]ve| have)? ${ADVERBS}(?:gave|given|awarded)|awarded|take your|here['’]s (?:a|your)) (?:\S{1,30} ){0,3}${DELTA}`,
  String.raw`^[\s*_#[(]{0,10}(?:${DELTA_SYMBOL}(?! ?[=+/×-])|(?:the )?deltas?[*_]{0,3}:)`,
  String.raw`\bdelta time\W{0,5}$|\bbeen (?:a |an )(?:great|good|fun|interesting) (?:chat|discussion|debate|thread)\b`,
  String.raw`${THANKS},? (?:(?:to|for|again) )?${EVERYONE},? (?:who (?:has )?(?:replied|responded|contributed|commented|participated|took|gave)|for (?:\w{1,20} ){0,4}(?:${RESPONSES}|commenting|responding|participating|changing))`,
  String.raw`${THANKS},? (?:again )?for (?:all (?:of )?(?:the|your) |the )(?:\w{1,20} )?${RESPONSES}`,
  `${THANKS},? (?:to )?${USER}`,
);
/** Each statement contains one of these. Separate literals match several times faster than their alternation. */
const COMMENT_KEYWORDS = [
  /delta/i,
  /[∆Δ]|#8710|#916/,
  new RegExp(`change(?:d(?<=${VIEW}.{0,80})|d? (?:your|op|his|her|their))`, "i"),
  /(?:convince|persuade)d? (?:you|op)/i,
  /gold/i,
  /silver|upvote/i,
  /award/i,
];
const POST_KEYWORD = createPattern(CHANGED, THANKS, "convinced|persuaded|been a");
/** Wording, before a statement, that makes it a wish or a condition. */
const HYPOTHETICAL =
  /\b(?:if|unless|until|when(?:ever)?|once(?! again)|whether|want|would|will|could|hope|to be|previously|ago|in advance)\b|['’](?:d|ll)\b/i;

const OUTCOME_CUE = createPattern(
  DELTA,
  `${THANKS}[^.!?]{0,30}${REWARD}`,
  String.raw`\bkind stranger|\byou(?: guys| all)? (?:win|won)\b(?!['’])|\bi (?:concede|give up|stand corrected|was wrong)\b`,
  String.raw`\b(?:${VIEW}|v\b)(?<!(?:(?:want|like|have|having|get|getting) (?:my|this)|had (?:his|her|their)) \w{1,11}) (?:(?:has|have|is|was|hasn['’]t) )?${ADVERBS}${CHANGED}`,
  String.raw`\b(?:${CHANGED}|for changing) (?:my|your|op['’]?s|his|her|their) (?:${VIEW}|v\b)`,
  String.raw`\b(?:(?:convinc|persuad|sway)(?:ed|ing) (?:me|you|op)|been (?:convinced|persuaded))\b`,
  String.raw`\bi (?:now|no longer) (?:\w{1,12} )?(?:think|believe|see|agree|understand|reali[sz]e|feel|hold|accept)\b|\bi (?:see|reali[sz]e|understand) now\b`,
);
const REACTION_CUE = createPattern(
  `${THANKS}(?! to (?!${EVERYONE})| for reading| in advance)`,
  USER,
  String.raw`\b(?:many|some|most|several|a lot|lots|a few|all|those) of you\b|\byou (?:guys|all)\b|\bcommenters?\b`,
  String.raw`\b(?:the|your|these|many|of|great|good) (?:replies|responses|comments)\b|\b(?:the|great|good) discussion\b|\bgood points\b`,
  String.raw`\b(?:been|ha(?:s|ve)|as \w{1,20}|for) (?:\w{1,12} )?(?:point(?:ed|ing) out|brought up)\b|\b(?:people|some) (?:are|have) (?:saying|said|responding|pointing)\b|\b(?:respond|reply)(?:ing)? to (?:${EVERYONE}|each)`,
  String.raw`\b(?:so far|i['’]ve been asked|turns out|i['’]ve (?:gathered|learn(?:ed|t))|blew up|inbox|front page|the (?:up|down)votes|i['’]m glad|i am glad|glad (?:i|it|this|you)|made my day)\b`,
);

/** A prefilter for `isOutcomeStatement`. */
export function mayContainOutcome(text: string, kind: TextKind): boolean {
  if (kind === "post" && POST_KEYWORD.test(text)) return true;
  return COMMENT_KEYWORDS.some((keyword) => keyword.test(text));
}

/** Whether `sentence` states the outcome. This test is strict, because it applies to text that has no edit label. */
export function isOutcomeStatement(sentence: string, kind: TextKind): boolean {
  if (!mayContainOutcome(sentence, kind)) return false;
  const match = (kind === "post" ? POST_STATEMENT : COMMENT_STATEMENT).exec(sentence);
  return match !== null && !HYPOTHETICAL.test(sentence.slice(0, match.index));
}

/** Whether `text`, which is in or next to an edit, mentions a delta, a reward or a change of view. */
export function mentionsOutcome(text: string): boolean {
  return OUTCOME_CUE.test(text);
}

/** Whether `text`, which is in or next to an edit, mentions the outcome or reacts to the replies. */
export function mentionsDiscussion(text: string): boolean {
  return OUTCOME_CUE.test(text) || REACTION_CUE.test(text);
}
