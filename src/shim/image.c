#include "shim/shim.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/image.h"

typedef ElfW(Ehdr) Header;
typedef ElfW(Phdr) Segment;
typedef ElfW(Dyn) Dynamic;
typedef ElfW(Nhdr) Note;

/* This library's own ELF header, from the linker. */
extern const Header OWN_HEADER __asm__("__ehdr_start") __attribute__((visibility("hidden")));

Image image_open(const char *real)
{
    int fd = (int)shim_syscall(SYS_openat, AT_FDCWD, (long)real,
                               O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return (Image){0};
    struct stat st;
    void *data = fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size > 0
                     ? mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    shim_syscall(SYS_close, fd, 0, 0, 0);
    errno = ENOEXEC;
    return data == MAP_FAILED ? (Image){0} : (Image){data, (size_t)st.st_size, st.st_ino};
}

void image_close(Image *image)
{
    if (image->data)
        munmap((void *)image->data, image->size);
    image->data = NULL;
}

static bool read_at(const Image *image, size_t offset, void *into, size_t size)
{
    if (offset > image->size || size > image->size - offset)
        return false;
    memcpy(into, image->data + offset, size);
    return true;
}

static const char *string_at(const Image *image, size_t offset)
{
    return offset < image->size && memchr(image->data + offset, 0, image->size - offset)
               ? image->data + offset
               : NULL;
}

static bool is_native(const Image *image, Header *header)
{
    return read_at(image, 0, header, sizeof *header) &&
           memcmp(header->e_ident, OWN_HEADER.e_ident, EI_VERSION) == 0 &&
           header->e_machine == OWN_HEADER.e_machine;
}

static bool next_segment(const Image *image, unsigned type, size_t *index, Segment *segment)
{
    Header header;
    while (is_native(image, &header) && *index < header.e_phnum &&
           read_at(image, header.e_phoff + (*index)++ * sizeof *segment, segment, sizeof *segment))
        if (segment->p_type == type)
            return true;
    return false;
}

static bool next_dynamic(const Image *image, long tag, size_t *index, Dynamic *entry)
{
    Segment segment;
    if (!next_segment(image, PT_DYNAMIC, &(size_t){0}, &segment))
        return false;
    while (read_at(image, segment.p_offset + (*index)++ * sizeof *entry, entry, sizeof *entry) &&
           entry->d_tag != DT_NULL)
        if (entry->d_tag == tag)
            return true;
    return false;
}

const char *image_next_string(const Image *image, long tag, size_t *index)
{
    Dynamic entry, strings;
    Segment load;
    if (!next_dynamic(image, tag, index, &entry) ||
        !next_dynamic(image, DT_STRTAB, &(size_t){0}, &strings))
        return NULL;
    for (size_t i = 0; next_segment(image, PT_LOAD, &i, &load);)
        if (strings.d_un.d_ptr - load.p_vaddr < load.p_filesz)
            return string_at(image,
                             strings.d_un.d_ptr - load.p_vaddr + load.p_offset + entry.d_un.d_val);
    return NULL;
}

static bool has_go_note(const Image *image)
{
    Segment segment;
    for (size_t i = 0; next_segment(image, PT_NOTE, &i, &segment);) {
        Note note;
        char owner[4];
        for (size_t at = 0;
             at < segment.p_filesz && read_at(image, segment.p_offset + at, &note, sizeof note) &&
             read_at(image, segment.p_offset + at + sizeof note, owner, sizeof owner);
             at += sizeof note + ((size_t)note.n_namesz + 3) / 4 * 4 +
                   ((size_t)note.n_descsz + 3) / 4 * 4)
            if (memcmp(owner, "Go", sizeof "Go") == 0)
                return true;
    }
    return false;
}

bool image_bypasses(const Image *image)
{
    Header header;
    Segment segment;
    if (image->size < SELFMAG || memcmp(image->data, ELFMAG, SELFMAG) != 0)
        return false;
    if (!is_native(image, &header) || has_go_note(image))
        return true;
    /* The loader itself, which ldd runs, has no interpreter but a library's name. */
    const char *loader = next_segment(image, PT_INTERP, &(size_t){0}, &segment)
                             ? string_at(image, segment.p_offset)
                             : image_next_string(image, DT_SONAME, &(size_t){0});
    return !loader || strstr(loader, "musl");
}
