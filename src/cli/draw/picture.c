#include "picture.h"

#ifdef WITH_libpng

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES_PER_SECOND = 10, SIGNATURE_BYTES = 8, WORD = 4 };

tdc_status picture_require_png(tdc_error *err)
{
    (void)err;
    return TDC_OK;
}

static png_image image_of(const picture *p, int64_t height)
{
    return (png_image){.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)p->width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB};
}

/* libpng writes no animations, but each frame of one is the data of an ordinary PNG file. */
typedef struct animation {
    png_structp png;
    const picture *frames;
    int64_t count;
    png_uint_32 sequence;
    png_bytep file; /* Of one frame. */
    size_t capacity;
} animation;

static void put_controls(animation *a, bool is_first)
{
    png_byte whole[2 * WORD] = {0}, frame[26] = {0};
    png_save_uint_32(whole, (png_uint_32)a->count);
    if (is_first) png_write_chunk(a->png, (png_const_bytep) "acTL", whole, sizeof whole);
    png_save_uint_32(frame, a->sequence++);
    png_save_uint_32(frame + 4, (png_uint_32)a->frames->width);
    png_save_uint_32(frame + 8, (png_uint_32)(a->frames->height / a->count));
    png_save_uint_16(frame + 20, 1);
    png_save_uint_16(frame + 22, FRAMES_PER_SECOND);
    png_write_chunk(a->png, (png_const_bytep) "fcTL", frame, sizeof frame);
}

static bool put_frame(animation *a, int64_t index)
{
    int64_t height = a->frames->height / a->count;
    png_image image = image_of(a->frames, height);
    png_alloc_size_t size = a->capacity;
    const colour *pixels = a->frames->pixels + index * height * a->frames->width;
    if (!png_image_write_to_memory(&image, a->file, &size, 0, pixels, 0, NULL)) return false;
    bool has_begun = false;
    /* A chunk is a length, a type, the data and a checksum. */
    for (png_bytep chunk = a->file + SIGNATURE_BYTES; chunk < a->file + size;) {
        png_bytep type = chunk + WORD, data = type + WORD;
        size_t length = png_get_uint_32(chunk);
        bool is_data = memcmp(type, "IDAT", WORD) == 0;
        if (is_data && !has_begun) put_controls(a, index == 0);
        has_begun |= is_data;
        if (is_data && index > 0) {
            png_save_uint_32(type, a->sequence++);
            png_write_chunk(a->png, (png_const_bytep) "fdAT", type, WORD + length);
        } else if (index == (has_begun && !is_data ? a->count - 1 : 0)) {
            png_write_chunk(a->png, type, data, length);
        }
        chunk = data + length + WORD;
    }
    return true;
}

static void put_bytes(png_structp png, png_bytep bytes, size_t size)
{
    fwrite(bytes, 1, size, png_get_io_ptr(png));
}

static bool put_frames(animation *a, FILE *stream)
{
    if (setjmp(png_jmpbuf(a->png))) return false;
    png_set_write_fn(a->png, stream, put_bytes, NULL);
    png_write_sig(a->png);
    for (int64_t i = 0; i < a->count; i++)
        if (!put_frame(a, i)) return false;
    return true;
}

tdc_status picture_write_png(const picture *p, int64_t count, FILE *stream, tdc_error *err)
{
    png_image image = image_of(p, p->height / count);
    if (count == 1) {
        if (png_image_write_to_stdio(&image, stream, 0, p->pixels, 0, NULL)) return TDC_OK;
        return TDC_FAIL(err, TDC_ERR_IO, "cannot make a PNG: %s", image.message);
    }
    animation a = {png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL), p, count};
    a.capacity = PNG_IMAGE_PNG_SIZE_MAX(image);
    a.file = malloc(a.capacity);
    bool written = a.png && a.file && put_frames(&a, stream);
    png_destroy_write_struct(&a.png, NULL);
    free(a.file);
    if (!written) return NO_MEMORY(err);
    return TDC_OK;
}

#else

tdc_status picture_require_png(tdc_error *err)
{
    return NEEDS_PACKAGE(err, "PNG", "libpng-dev");
}

tdc_status picture_write_png(const picture *p, int64_t count, FILE *stream, tdc_error *err)
{
    (void)p, (void)count, (void)stream;
    return picture_require_png(err);
}

#endif
