/* Texture objects over images' linear memory. They only fetch a pixel and convert it, which for normalised
 * bytes is most of a read's work and gives the same bits as software. Filtering stays in the kernel, as the
 * hardware's weights have 8 bits. */
#include <stdlib.h>
#include <string.h>

#include "devices/cuda/gpu.h"

/* What every card since Maxwell needs and allows. */
enum { BASE_ALIGNMENT = 512, PITCH_ALIGNMENT = 32, LARGEST_SIDE = 65000, LARGEST_PITCH = 1 << 20 };
/* They last as long as their memory, which is reused for other images. Past this many, reads are software's.
 */
enum { MOST_TEXTURES = 1024 };

struct cuda_texture {
    struct yoke_image_record image;
    uint64_t handle;
    struct cuda_texture *next;
};

static bool suits(const struct yoke_image_record *image) {
    cl_channel_order order = CL_R + image->order;
    return CL_SNORM_INT8 + image->type == CL_UNORM_INT8 && order != CL_sRGBA && order != CL_sBGRA &&
           image->depth == 1 && image->width <= LARGEST_SIDE && image->row_pitch <= LARGEST_PITCH &&
           image->row_pitch % PITCH_ALIGNMENT == 0 && image->data % BASE_ALIGNMENT == 0;
}

/* A GPU may have memory for only some of the rows, or use the host's. */
static bool is_all_on_card(const struct yoke_image_record *image) {
    unsigned type = 0;
    uint64_t begin = 0;
    size_t size = 0;
    return cuda.pointer_attribute(&type, NV_POINTER_ATTRIBUTE_MEMORY_TYPE, image->data) == NV_SUCCESS &&
           type == NV_MEMORYTYPE_DEVICE &&
           cuda.pointer_attribute(&begin, NV_POINTER_ATTRIBUTE_RANGE_START_ADDR, image->data) == NV_SUCCESS &&
           cuda.pointer_attribute(&size, NV_POINTER_ATTRIBUTE_RANGE_SIZE, image->data) == NV_SUCCESS &&
           image->data + (uint64_t)image->height * image->row_pitch <= begin + size;
}

static struct cuda_texture *create(struct cuda_gpu *gpu, const struct yoke_image_record *image) {
    static const struct cuda_sampling sampling = {
        .addressing = {NV_TR_ADDRESS_MODE_BORDER, NV_TR_ADDRESS_MODE_BORDER, NV_TR_ADDRESS_MODE_BORDER}};
    const struct cuda_texels texels = {NV_RESOURCE_TYPE_PITCH2D,
                                       image->data,
                                       NV_AD_FORMAT_UNSIGNED_INT8,
                                       (unsigned)yoke_channel_count(CL_R + image->order),
                                       image->width,
                                       image->height,
                                       .pitch = image->row_pitch};
    uint64_t handle = 0;
    struct cuda_texture *texture = malloc(sizeof *texture);
    bool is_made = texture && cuda_enter(gpu) == NV_SUCCESS;
    if (is_made) {
        is_made =
            is_all_on_card(image) && cuda.texture_create(&handle, &texels, &sampling, NULL) == NV_SUCCESS;
        cuda_leave();
    }
    if (!is_made) {
        free(texture);
        return NULL;
    }
    *texture = (struct cuda_texture){*image, handle, gpu->textures};
    return gpu->textures = texture;
}

uint64_t cuda_texture_of(struct yoke_device *device, const struct yoke_image_record *image) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (!suits(image))
        return 0;
    pthread_mutex_lock(&gpu->textures_lock);
    unsigned count = 0;
    const struct cuda_texture *texture = gpu->textures;
    for (; texture && memcmp(&texture->image, image, sizeof *image) != 0; texture = texture->next)
        count++;
    if (!texture && count < MOST_TEXTURES)
        texture = create(gpu, image);
    uint64_t handle = texture ? texture->handle : 0;
    pthread_mutex_unlock(&gpu->textures_lock);
    return handle;
}

void cuda_forget_textures(struct cuda_gpu *gpu, struct yoke_range addresses) {
    pthread_mutex_lock(&gpu->textures_lock);
    for (struct cuda_texture **link = &gpu->textures; *link;) {
        struct cuda_texture *texture = *link;
        if (texture->image.data < addresses.begin || texture->image.data >= addresses.end) {
            link = &texture->next;
            continue;
        }
        *link = texture->next;
        cuda.texture_destroy(texture->handle);
        free(texture);
    }
    pthread_mutex_unlock(&gpu->textures_lock);
}
