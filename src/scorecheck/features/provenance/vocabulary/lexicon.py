"""English words that name no subject: connectives, and general verbs and adjectives.

The list is model-labelled. It is no list of what models favour: plain words stand beside ornate
ones, and the documents decide which of them rose.
"""

_FIXED = """
about above accordingly across additionally adeptly afterwards against albeit almost along
alongside already also although altogether amid amidst among amongst anyway apparently arguably
around aside because before behind beneath besides between beyond both briefly but certainly
chiefly concurrently consequently conversely despite during either elsewhere especially even
eventually evidently fairly finally firstly furthermore hence here hereby herein however
importantly increasingly indeed instead interestingly largely lastly likewise mainly meanwhile
merely moreover mostly much namely nevertheless nonetheless notwithstanding often overall
particularly partly perhaps predominantly presently primarily quite rather really regarding
regardless respectively secondly seemingly simply since somewhat specifically still subsequently
such surprisingly thereafter thereby therefore therein these those though through throughout thus
together toward towards ultimately undoubtedly unfortunately unlike upon very via whereas whereby
wherein while whilst within without yet
advancement advancements advent array avenue avenues complexities cornerstone endeavor endeavors
endeavour facet facets findings hallmark implications insight insights interplay intricacies myriad
nuance nuances plethora prowess realm realms significance strides tapestry testament
"""
_VERBS = """
accentuate accomplish achieve acknowledge address aim alleviate amplify appear argue ascertain
attain augment bolster boast broaden capitalize clarify comprise conclude confirm consider
constitute contribute craft culminate deepen delineate delve demonstrate depict describe devise
discern discuss elevate elucidate embark embody embrace emerge emphasise emphasize employ empower
enable encapsulate encompass encounter enhance enrich ensure entail entice establish examine excel
exemplify exhibit explain explore facilitate foster garner grapple harness highlight hinder hinge
illuminate illustrate impede imply incorporate indicate introduce investigate involve leverage
maintain manifest mention mitigate necessitate note observe obtain offer outline outperform pave
pinpoint pose present propel propose provide reflect remain reshape resonate reveal revolutionize
scrutinize seek seem serve show showcase signify spotlight streamline strengthen strive
substantiate suggest surmount surpass tackle tailor transcend uncover underline underpin
underscore undertake unearth unleash unlock unravel unveil utilise utilize yield
"""
_ADJECTIVES = """
adept admirable ample apparent appropriate basic broad burgeoning careful captivating clear
commendable compelling comprehensive considerable consistent crucial cogent daunting distinct
distinctive diverse effective elegant enduring enormous essential evident exceptional excellent
exciting exemplary extensive extraordinary fascinating formidable foundational fundamental
good great groundbreaking holistic huge imperative important impressive indispensable inherent
innovative insightful integral interesting intricate intriguing invaluable keen marked meaningful
methodical meticulous multifaceted notable noteworthy novel nuanced numerous obvious outstanding
overarching paramount pertinent pioneering pivotal poised potential precise pressing prevalent
profound prominent promising pronounced remarkable renowned rigorous seamless significant
sophisticated strategic striking substantial subtle superior swift thorough thoughtful
transformative tremendous unparalleled unwavering useful valuable various vast versatile vibrant
vital
"""


def _forms(verb: str) -> set[str]:
    """Some are no words, which does no harm."""
    stem = verb.removesuffix("e")
    endings = {f"{own}{end}" for own in (stem, verb + verb[-1]) for end in ("ed", "ing")}
    return {verb, f"{verb}s", f"{verb}es", f"{verb[:-1]}ies", f"{verb[:-1]}ied", *endings}


def _adverb(adjective: str) -> str:
    if adjective.endswith("le") and adjective[-3] not in "aeiou":
        return f"{adjective[:-1]}y"
    return adjective + ("ally" if adjective.endswith("ic") else "ly")


STYLE = frozenset(
    [
        *_FIXED.split(),
        *(form for verb in _VERBS.split() for form in _forms(verb)),
        *(form for adjective in _ADJECTIVES.split() for form in (adjective, _adverb(adjective))),
    ]
)
