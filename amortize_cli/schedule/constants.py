"""Every tuned constant of the scheduler. Efforts are counted, in about nanoseconds."""

# A stage that does not pay may still spend this share of what the later stages do. That funds
# its plan, and its retries.
TRIAL_SHARE = 0.05
# A price is carried ahead to this many times the programs that it rests on, and no further.
FORECAST = 32
# For the sake of a plan, a loop of small calls is taken to go on for this many times as long again.
LOOP_FORECAST = 4
# A stage that is waiting in such a loop is asked again once it has passed on this share more.
LOOK_SHARE = 0.125
# One turn may cost this many of the answers that it could save. Hard programs tend to be hard for
# every method, but one that is hopeless for a single method must not eat all of its savings.
PATIENCE = 8
# A turn cannot be interrupted, so none gets more than about a second.
MAX_BUDGET = 1e9
# An answer is *dear* above this effort, and this much for each variable and non-zero. Going one
# at a time, looking up earlier answers and storing this one then costs little in comparison.
DEAR_EFFORT, DEAR_EFFORT_BY_SIZE = 600e3, 20
# A turn gets this share of that at least. It is what a rerun pays to learn that a class is dear.
LEAST_TRY = 0.25
# A specialist gets more, as no later method is likely to do better.
SPECIALIST_TRY = 1.0
# A plan may be tried on this many times the funds, as a hopeless one shows that early.
PLAN_CREDIT = 4
# One that cannot fail gets this many times more: most of what the later stages are about to spend.
SURE_CREDIT = 3
# A plan that cost more than this many answers would be too large to beat them.
MAX_PLAN_TO_ANSWER_RATIO = 400
# After a failure, a plan waits for this many times the budget, so that failures are few.
BUDGET_GROWTH = 2
# A smaller failure costs less to repeat than to store.
MIN_STORED_FAILURE = 2e6
# This many programs show what the later stages cost. Fewer would mostly show their set-up.
FIRST_PASSED = 16
# Then they go in this many times greater numbers, so that the turns are few.
PASSED_GROWTH = 3
# What Python adds to each turn.
TURN_EFFORT = 5e3
# What a solver call on a dear program is taken to cost before the first, and for a solver that
# counts no effort. Guessing low would cost one call on most hard classes, just to learn the price.
SOLVER_GUESS, SOLVER_GUESS_BY_SIZE = 20e6, 20e3
# What it takes to make one part a class of its own, and again to hand it some programs.
PART_EFFORT = 30e3
# A part's own groups can split it again, but seldom to much effect.
MAX_SPLITS = 3
# A class that recurs gains nothing from a part with this share of its variables.
NEARLY_ALL = 0.9
# On easier classes a hint costs the solver more than it saves.
HINT_PRICE = 5e6
# Programs go in blocks of this many scores, which stay in the processor's cache.
BLOCK_SCORES = 1 << 16
# Wide ones go in larger blocks up to this, so that they still fill the lanes of a vector.
MAX_BLOCK_SCORES = 1 << 18
# Above this effort for each score, all blocks are checked ahead, so that a bad one fails soon.
WORTH_CHECKING = 10
# Handing programs to another thread takes about a tenth of this.
LEAST_SHARED = 1e6
# That much must lie within this many steps like the last. Shorter steps are mostly Python.
SHARING_FORECAST = 5
# A shorter turn is over before another thread could make use of it.
LEAST_ASIDE = 10e3
# For each score: loading it, judging and collecting. Threads take turns at this.
HANDLING_EFFORT = 3
# A structure's search cannot be interrupted, so it gets this many sentences at a time.
SENTENCES_AT_ONCE = 1024
# With several jobs it gets fewer, so that the others can soon join in.
SENTENCES_TO_SHARE = 128
# So many programs share a relaxation of a class with lazy rows. Each is slowed by the others' rows.
LAZY_PROGRAMS_AT_ONCE = 32
# Under a time limit a turn gets a third of what its program has left, as efforts are rough.
EFFORT_BY_SECOND_LEFT = 0.33e9
# It gets this however late it is, which answers most programs and is too little to notice.
LEAST_TIMED_BUDGET = 300e3
# What a program costs before any solving, if its bounds make it a class of its own.
OWN_CLASS_EFFORT, OWN_CLASS_EFFORT_BY_SIZE = 150e3, 100
# So many programs with equal bounds repay that, and gain plans and cuts which fit those bounds.
ENOUGH_FOR_OWN_CLASS = 128
# A list of the best answers holds this many bytes at most, and so do those of one call.
MAX_LIST_BYTES = 1 << 26
# Where a list has too few answers that are far enough apart, the next is so many times as long.
LIST_GROWTH = 4
# That goes on while a list costs less than this for each answer still wanted.
EFFORT_FOR_A_RANK = 3e6
# The search for an easy answer may go on for this share of the time limit more, or so many seconds.
OVERTIME_SHARE, LEAST_OVERTIME = 0.1, 0.01
# Under lazy rows it gets so many rounds.
EASY_ROUNDS = 50
# Seconds for each variable and non-zero. An easy answer takes the first, which is kept back for it.
# CP-SAT takes the second before it finds anything, and with less it is not asked.
EASY_SECONDS_BY_SIZE, SOLVER_SET_UP_BY_SIZE = 0.2e-6, 3e-6
# For the k best, programs go in blocks whose answers have this many variables together.
RANKED_BLOCK_SCORES = 1 << 22
# A matrix needs so many rare bounds in a batch to repay its envelope.
ENOUGH_FOR_ENVELOPE = 4
