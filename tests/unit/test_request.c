#include "unit.h"

#include <glib/gstdio.h>

#include "base/text.h"
#include "policy/presets.h"
#include "share/request.h"
#include "share/shell_text.h"

typedef enum {
    SAME_COMMAND,
    SAME_STEP, /* with other targets */
    OTHER_STEP,
} Relation;

static const struct {
    const char *first;
    Relation relation;
    const char *second;
} PAIRS[] = {
    /* Wrappers and shell text. */
    {"make", SAME_COMMAND, "/usr/bin/make"},
    {"make", SAME_COMMAND, "timeout -k 5 60 nice -n 3 ionice -c 3 nohup make"},
    {"make", SAME_COMMAND, "stdbuf -oL time -f %e env make"},
    {"make", SAME_COMMAND, "sh -c 'make -j$(nproc)'"},
    {"make", SAME_COMMAND, "bash -lc 'set -e; exec make >build.log 2>&1'"},
    {"make", SAME_COMMAND, "sh -c 'make 2>&1 | tee /tmp/out | tail -n 5'"},
    {"make", SAME_COMMAND, "sh -c \"timeout 9 sh -c 'make && echo done'\""},
    {"make -C sub", SAME_COMMAND, "sh -c 'cd sub && make'"},
    {"env CC=clang make", SAME_COMMAND, "sh -c 'CC=clang make'"},
    {"make", SAME_STEP, "sh -c 'make && make test'"},
    {"make", OTHER_STEP, "env CC=clang make"},
    {"make", OTHER_STEP, "env -i make"},
    {"make", OTHER_STEP, "env PATH=/opt/bin make"},
    {"make", OTHER_STEP, "./timeout 60 make"},
    {"make", OTHER_STEP, "sh -c 'make >config.h'"},
    {"make", OTHER_STEP, "sh -c 'make | tee config.h'"},
    {"make", OTHER_STEP, "sh -c 'make | sh'"},
    {"make", OTHER_STEP, "sh -c 'make $GOAL'"},
    {"make", OTHER_STEP, "sh -c 'make && strip app'"},
    {"make", OTHER_STEP, "sh -c 'make && make DEBUG=1'"},
    /* Scripts. */
    {"./build.sh", SAME_COMMAND, "timeout 60 /berth/workspace/build.sh"},
    {"./build.sh", OTHER_STEP, "./build.sh debug"},
    {"./build.sh a b", OTHER_STEP, "./build.sh 'a b'"},
    {"sh -c './a && ./b'", OTHER_STEP, "sh -c './a || ./b'"},
    /* Tools that build. */
    {"make", SAME_COMMAND, "gmake -j 4 -l4 -s -k --no-print-directory V=1"},
    {"make", SAME_COMMAND, "make --jobs=4 -Otarget -C ."},
    {"make", SAME_COMMAND, "make --jobs 4 --load-average 4"},
    {"make -C a/b", SAME_COMMAND, "make -Ca --directory=b"},
    {"make", SAME_STEP, "make all test check install"},
    {"make", OTHER_STEP, "make debug"},
    {"make", OTHER_STEP, "make DEBUG=1"},
    {"make", OTHER_STEP, "make -C sub"},
    {"make", OTHER_STEP, "make -f other.mk"},
    {"make A=1 B=2", OTHER_STEP, "make 'A=1 B=2'"},
    {"make A=1 A=2", OTHER_STEP, "make A=2 A=1"},
    {"ninja -C build", SAME_COMMAND, "samu -v -j 2 -k0 -Cbuild"},
    {"ninja -C build", SAME_STEP, "ninja -C build debug"},
    {"ninja -C build", OTHER_STEP, "ninja -C release"},
    {"ninja -C build", SAME_COMMAND, "cmake --build build --parallel 4 -v"},
    {"make -C build", SAME_COMMAND, "cmake --build ./build/ -j -- -s"},
    {"ninja -C build app", SAME_COMMAND, "cmake --build build --target app"},
    {"ninja -C build app", SAME_COMMAND, "cmake --build build --target=app"},
    {"cmake --build build", SAME_STEP, "cmake --build build -t app"},
    {"cmake --build build", OTHER_STEP, "cmake --build build --config Release"},
    {"ninja -C build", SAME_COMMAND, "meson compile -C build -j 2"},
    {"meson compile -C build", SAME_STEP, "meson test -C build --print-errorlogs"},
    {"meson compile -C build", OTHER_STEP, "meson compile -C release"},
    {"npm run build", SAME_COMMAND, "npm --silent run-script build"},
    {"pnpm run build", SAME_COMMAND, "pnpm build"},
    {"yarn run build", SAME_COMMAND, "yarn -s build"},
    {"npm run build", OTHER_STEP, "npm run build:debug"},
    {"npm run build", OTHER_STEP, "npm run build -- --mode=test"},
    {"tsc", SAME_COMMAND, "tsc --pretty"},
    {"tsc -p a", OTHER_STEP, "tsc -p b"},
    {"mvn package", SAME_COMMAND, "mvn -B -q -T 4 package"},
    {"mvn package", OTHER_STEP, "mvn package -Prelease"},
    {"./gradlew build", SAME_COMMAND, "./gradlew --console plain --no-daemon build"},
    {"gradle run --args -q", OTHER_STEP, "gradle run --args -i"},
    {"gradle build", OTHER_STEP, "gradle build -Pdebug"},
    /* Tools that configure. */
    {"cmake -B build", SAME_COMMAND, "cmake -S . -Bbuild/ -Wno-dev --log-level=ERROR"},
    {"cmake -B build", SAME_COMMAND, "sh -c 'cd build && cmake ..'"},
    {"cmake -B b -DA=1 -DB=2 -GNinja", SAME_COMMAND, "cmake -G Ninja -D B=2 -DA=1 -B b"},
    {"cmake -B b -DA=1 -DA=2", OTHER_STEP, "cmake -B b -DA=2 -DA=1"},
    {"cmake -B b -DA=1 -DA:BOOL=0", OTHER_STEP, "cmake -B b -DA:BOOL=0 -DA=1"},
    {"cmake -B b -DA=../x", OTHER_STEP, "sh -c 'cd b && cmake .. -DA=../x'"},
    {"cmake -B build", OTHER_STEP, "cmake -B build -S sub"},
    {"cmake -B build", OTHER_STEP, "cmake --build build"},
    {"meson setup b --buildtype=plain -Da=1", SAME_COMMAND,
     "meson setup -D a=1 --buildtype plain b ."},
    {"meson setup build", OTHER_STEP, "meson setup build -Da=1"},
    {"./configure", SAME_COMMAND, "./configure --quiet"},
    {"./configure", OTHER_STEP, "./configure CFLAGS=-O0"},
    {"./configure", OTHER_STEP, "sub/configure"},
    {"./configure --with-a --without-a", OTHER_STEP, "./configure --without-a --with-a"},
    /* Installs. */
    {"npm ci", SAME_STEP, "npm install"},
    {"npm install", SAME_STEP, "npm install --no-audit --loglevel error -D left-pad"},
    {"npm ci", OTHER_STEP, "npm ci --omit=dev"},
    {"npm ci --omit=dev", SAME_COMMAND, "npm ci --no-fund --omit=dev"},
    {"npm ci --omit=dev", OTHER_STEP, "npm ci --omit=optional"},
    {"npm install --no-save a", OTHER_STEP, "npm install --no-save b"},
    {"npm ci --omit dev", OTHER_STEP, "npm ci --omit optional"},
    {"pnpm install", SAME_COMMAND, "pnpm install --frozen-lockfile --reporter silent"},
    {"pnpm install", OTHER_STEP, "pnpm install --prod"},
    {"pnpm install --filter a", OTHER_STEP, "pnpm install --filter b"},
    {"yarn", SAME_COMMAND, "yarn --frozen-lockfile"},
    {"yarn", SAME_STEP, "yarn install --immutable"},
    {"yarn install", OTHER_STEP, "yarn install --production"},
    {"python3 -m venv .venv", SAME_STEP, "uv venv -q"},
    {"python3 -m venv .venv", OTHER_STEP, "python3 -m venv --system-site-packages .venv"},
    {"uv venv --python 3.11", OTHER_STEP, "uv venv --python 3.12"},
    {"pip install -r requirements.txt", SAME_STEP, "python3 -m pip install -q -e ."},
    {"pip install -r requirements.txt", OTHER_STEP, "pip install requests"},
    {"pip install requests", OTHER_STEP, "pip install flask"},
    {"uv sync", SAME_COMMAND, "uv sync --frozen -q"},
    {"uv sync", OTHER_STEP, "uv sync --no-dev"},
    {"uv sync --extra a", OTHER_STEP, "uv sync --extra b"},
    {"npm ci", OTHER_STEP, "uv sync"},
};

static const struct {
    const char *text;
    const char *tool;
    StepKind kind;
    gboolean is_special, is_afresh, cleans, hides_status, is_native;
} COMMANDS[] = {
    {"make", "tool make", .kind = STEP_BUILD},
    {"make clean all", "tool make", STEP_BUILD, .cleans = TRUE},
    {"make CFLAGS=-march=native", "tool make", STEP_BUILD, .is_native = TRUE},
    {"make -n", "tool make", .kind = STEP_OTHER},
    {"make --touch", "tool make", .kind = STEP_OTHER},
    {"sh -c 'cd sub; make && echo done'", "tool make", .kind = STEP_BUILD},
    {"sh -c 'make && make clean'", "tool make", STEP_BUILD, .cleans = TRUE},
    {"sh -c 'make | tail'", "tool make", STEP_BUILD, .hides_status = TRUE},
    {"sh -c 'make || true'", "tool make", STEP_BUILD, .hides_status = TRUE},
    {"sh -c 'make; echo done'", "tool make", STEP_BUILD, .hides_status = TRUE},
    {"sh -c 'true || make'", "tool make", STEP_BUILD, .hides_status = TRUE},
    {"./build.sh", "", .kind = STEP_BUILD},
    {"ninja", "tool ninja", .kind = STEP_BUILD},
    {"ninja -t clean", "tool ninja", .kind = STEP_OTHER},
    {"cmake --build b --clean-first", "tool cmake --build", STEP_BUILD, .cleans = TRUE},
    {"meson test -C b", "tool meson compile", .kind = STEP_BUILD},
    {"cmake -B b", "tool cmake", .kind = STEP_CONFIGURE},
    {"cmake -B b --fresh", "tool cmake", STEP_CONFIGURE, .cleans = TRUE},
    {"cmake -E touch a", "tool cmake", .kind = STEP_OTHER},
    {"meson setup --wipe b", "tool meson", STEP_CONFIGURE, .cleans = TRUE},
    {"../configure", "tool configure", .kind = STEP_CONFIGURE},
    {"./configure --help=short", "tool configure", .kind = STEP_OTHER},
    {"cargo test --release", "tool cargo", .kind = STEP_CACHE},
    {"go build ./...", "tool go", .kind = STEP_CACHE},
    {"turbo run build", "tool turbo", .kind = STEP_CACHE},
    {"npm ci", "tool npm install", STEP_DEPENDENCIES, .is_afresh = TRUE},
    {"npm i left-pad", "tool npm install", .kind = STEP_DEPENDENCIES},
    {"npm i --no-save left-pad", "tool npm install", STEP_DEPENDENCIES, .is_special = TRUE},
    {"npm i -g left-pad", "tool npm install", .kind = STEP_OTHER},
    {"pnpm add -D left-pad", "tool pnpm add", .kind = STEP_DEPENDENCIES},
    {"pnpm install -D", "tool pnpm install", STEP_DEPENDENCIES, .is_special = TRUE},
    {"yarn", "tool yarn install", .kind = STEP_DEPENDENCIES},
    {"yarn --version", "tool yarn install", .kind = STEP_OTHER},
    {"python3.11 -m venv .venv", "tool venv", .kind = STEP_DEPENDENCIES},
    {".venv/bin/pip install -e .", "tool pip install", .kind = STEP_DEPENDENCIES},
    {"uv pip install requests", "tool pip install", STEP_DEPENDENCIES, .is_special = TRUE},
    {"pip install --user requests", "tool pip install", .kind = STEP_OTHER},
    {"uv add requests", "tool uv add", .kind = STEP_DEPENDENCIES},
    {"uv add --frozen requests", "tool uv add", .kind = STEP_OTHER},
    {"uv sync --dev", "tool uv sync", STEP_DEPENDENCIES, .is_special = TRUE},
    {"uv run -m pytest -x", "tool uv run", .kind = STEP_OTHER},
    {"yarn dedupe --check", "tool yarn install", .kind = STEP_OTHER},
    {"tsc -b --dry", "tool tsc", .kind = STEP_OTHER},
    {"gradle :app:clean build", "tool gradle", STEP_BUILD, .cleans = TRUE},
    {"uv run --frozen pytest -x", "tool uv run", .kind = STEP_OTHER},
    {"uv run --no-dev pytest", "tool uv run", STEP_OTHER, .is_special = TRUE},
    {"yarn build", "tool npm", .kind = STEP_BUILD},
    {"npx tsc", "tool tsc", .kind = STEP_BUILD},
    {"./mvnw clean package", "tool maven", STEP_BUILD, .cleans = TRUE},
    {"./gradlew build", "tool gradle", .kind = STEP_BUILD},
};

static Request *parse(const char *text)
{
    g_auto(GStrv) argv = NULL;
    assert_true(g_shell_parse_argv(text, NULL, &argv, NULL));
    return request_new(argv, "", "/berth/workspace");
}

/* All that the step is known by, in an empty workspace. */
static char *describe_step(const Request *request)
{
    g_autoptr(Tree) tree = tree_new_root();
    g_autoptr(GPtrArray) steps = steps_new();
    g_autofree char *variables = strings_join(request->variables, "\n");
    const char *line = request_find_line(request, tree, steps);
    assert_non_null(line);
    return g_strdup_printf("%d %s %s %s", request->kind, line,
                           request->special ? request->special : "", variables);
}

TEST(spellings_are_the_same_step_or_not)
{
    static const char *const names[] = {"the same command", "the same step", "different steps"};
    guint wrong = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(PAIRS); i++) {
        g_autoptr(Request) first = parse(PAIRS[i].first);
        g_autoptr(Request) second = parse(PAIRS[i].second);
        g_autofree char *one = describe_step(first), *other = describe_step(second);
        Relation relation = !g_str_equal(one, other)                       ? OTHER_STEP
                            : g_str_equal(first->command, second->command) ? SAME_COMMAND
                                                                           : SAME_STEP;
        if (relation == PAIRS[i].relation)
            continue;
        print_error("`%s` and `%s` are %s, but should be %s\n", PAIRS[i].first, PAIRS[i].second,
                    names[relation], names[PAIRS[i].relation]);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

TEST(commands_have_their_tool_and_kind)
{
    guint wrong = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        g_autoptr(Request) request = parse(COMMANDS[i].text);
        gboolean has_line = request->kind != STEP_OTHER && request->kind != STEP_CACHE;
        gboolean is_special = request->special && *request->special;
        if (g_str_equal(request->tool, COMMANDS[i].tool) && request->kind == COMMANDS[i].kind &&
            (request->line != NULL) == has_line && is_special == COMMANDS[i].is_special &&
            request->is_afresh == COMMANDS[i].is_afresh && request->cleans == COMMANDS[i].cleans &&
            request->hides_status == COMMANDS[i].hides_status &&
            request->is_native == COMMANDS[i].is_native)
            continue;
        print_error("`%s` gave '%s', kind %d, special %d, afresh %d, cleans %d, hides status %d\n",
                    COMMANDS[i].text, request->tool, request->kind, is_special, request->is_afresh,
                    request->cleans, request->hides_status);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

TEST(every_tool_has_a_row)
{
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++) {
        gboolean is_missing = g_str_has_prefix(*group, "tool ");
        for (gsize i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
            is_missing &= !g_str_equal(*group, COMMANDS[i].tool);
        if (is_missing)
            fail_msg("no row has '%s'", *group);
    }
}

TEST(a_goal_that_names_a_file_is_no_setting)
{
    g_autoptr(Request) request = parse("make -C sub app");
    g_autoptr(Request) plain = parse("make -C sub");
    g_autoptr(GPtrArray) steps = steps_new();
    g_autoptr(Tree) tree = tree_new_root();
    assert_string_not_equal(request_find_line(request, tree, steps), plain->line);
    tree_add(tree, "sub/app", ENTRY_EXECUTABLE)->role = ROLE_RESULT;
    tree_finish(tree);
    assert_string_equal(request_find_line(request, tree, steps), plain->line);
}

/* `w` prints the count of its arguments, each after a comma, and a full stop. */
#define DEFINE_W "exec 9>&1; w() { IFS=,; printf '%s.' \"$#,$*\" >&9; }\n"

/* The commands of a pipeline print in any order. */
static char *sort_calls(const char *printed)
{
    g_auto(GStrv) calls = g_strsplit(printed, ".", -1);
    g_autoptr(GPtrArray) sorted = strings_new();
    for (char **call = calls; *call; call++)
        g_ptr_array_add(sorted, g_strdup(*call));
    strings_sort(sorted);
    return strings_join(sorted, ".");
}

static char *predict_calls(const GPtrArray *commands)
{
    g_autoptr(GString) printed = g_string_new("");
    for (guint i = 0; i < commands->len; i++) {
        const ShellCommand *command = commands->pdata[i];
        char **words = (char **)command->words->pdata;
        assert_string_equal(*words, "w");
        g_autofree char *arguments = g_strjoinv(",", words + 1);
        g_string_append_printf(printed, "%u,%s.", g_strv_length(words + 1), arguments);
    }
    return sort_calls(printed->str);
}

/* NULL if the shell finds fault with the text. */
static char *observe_calls(const char *text, const char *dir)
{
    g_autofree char *script = g_strconcat(DEFINE_W, text, NULL);
    g_autofree char *printed = NULL, *complaint = NULL;
    const char *argv[] = {"/bin/sh", "-c", script, NULL};
    assert_true(g_spawn_sync(dir, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &printed,
                             &complaint, NULL, NULL));
    return *complaint ? NULL : sort_calls(printed);
}

static void remove_files(const char *dir)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        assert_int_equal(g_unlink(path), 0);
    }
}

/* No piece has a slash, so the shell writes only in its own directory. */
TEST(accepted_text_has_the_words_that_the_shell_sees)
{
    static const char *const pieces[] = {
        "a",    "b",    "-j",       "=",  "1",     "2",      "3",     " ",    " ",    " ",
        "\t",   "'",    "\"",       "''", "'a b'", "\"a'\"", "#",     " #",   "; w ", " && w ",
        "|w ",  "\nw ", ">",        ">>", "2>",    " >&2",   " 2>&1", "'$a'", "$a",   "\\",
        "'\\'", "*",    "\"*\"",    "?",  "~",     "{",      "}",     "]",    "!",    "&",
        "<",    "(",    "\303\251", "%",  "^",     "\r",     NULL};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *dir = g_dir_make_tmp("berth-request-XXXXXX", NULL);
    guint compared = 0, wrong = 0;
    for (int i = 0; i < 3000; i++) {
        g_autofree char *rest = random_words(random, pieces, "", 8);
        g_autofree char *text = g_strconcat("w ", rest, NULL);
        g_autoptr(GPtrArray) commands = shell_text_split(text);
        g_autofree char *observed = commands ? observe_calls(text, dir) : NULL;
        if (!observed)
            continue;
        g_autofree char *predicted = predict_calls(commands);
        compared++;
        if (g_str_equal(predicted, observed))
            continue;
        print_error("`%s` gave `%s`, and the shell `%s`\n", text, predicted, observed);
        wrong++;
    }
    remove_files(dir);
    assert_int_equal(g_rmdir(dir), 0);
    assert_int_equal(wrong, 0);
    assert_true(compared > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_are_the_same_step_or_not),
        cmocka_unit_test(commands_have_their_tool_and_kind),
        cmocka_unit_test(every_tool_has_a_row),
        cmocka_unit_test(a_goal_that_names_a_file_is_no_setting),
        cmocka_unit_test(accepted_text_has_the_words_that_the_shell_sees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
