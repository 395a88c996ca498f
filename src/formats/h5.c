#include "h5.h"

#include <string.h>

enum { MAX_CACHE_BYTES = 128 << 20, CACHE_SLOTS = 12421 };

/* ---- Errors and links ---- */

static herr_t take_message(unsigned depth, const H5E_error2_t *error, void *err)
{
    if (depth == 0) tdc_error_set(err, TDC_ERR_FORMAT, "%s", error->desc);
    return 0;
}

/* The innermost cause of the failure of the last call. */
static tdc_status library_error(tdc_error *err)
{
    tdc_error_set(err, TDC_ERR_FORMAT, "the HDF5 file is damaged");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_message, err);
    return TDC_ERR_FORMAT;
}

static tdc_status leads_outside(tdc_error *err)
{
    return BAD_FILE(err, "it refers to another file, which is not followed");
}

/* NOLINTBEGIN(readability-non-const-parameter): libhdf5 sets the signature. */
static herr_t refuse_link(const char *from_file, const char *from_group, const char *to_file,
                          const char *to_object, unsigned *flags, hid_t access, void *refused)
{
    (void)from_file, (void)from_group, (void)to_file, (void)to_object, (void)flags, (void)access;
    *(bool *)refused = true;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

/* Every path is opened here, so that no external link is followed, at any part of it. With a size
 * for its cache of chunks, the object must be a dataset. */
static tdc_status open_object(hid_t file, const char *path, size_t cache_bytes, hid_t *object,
                              tdc_error *err)
{
    bool refused = false;
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    *object = H5I_INVALID_HID;
    if (H5Pset_elink_cb(access, refuse_link, &refused) >= 0) {
        if (cache_bytes) H5Pset_chunk_cache(access, CACHE_SLOTS, cache_bytes, 1);
        *object = cache_bytes ? H5Dopen2(file, path, access) : H5Oopen(file, path, access);
    }
    tdc_status status = TDC_OK;
    if (*object < 0) status = refused ? leads_outside(err) : library_error(err);
    h5_release(access);
    return status;
}

void h5_release(hid_t id)
{
    if (id > 0) H5Idec_ref(id);
}

tdc_status h5_open_file(const char *path, hid_t *file, tdc_error *err)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    *file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    return *file < 0 ? library_error(err) : TDC_OK;
}

/* ---- Datasets ---- */

static tdc_dtype number_dtype(hid_t type)
{
    char name[32];
    const char *kind = H5Tget_class(type) == H5T_FLOAT     ? "float"
                       : H5Tget_sign(type) == H5T_SGN_NONE ? "uint"
                                                           : "int";
    snprintf(name, sizeof name, "%s%zu", kind, 8 * H5Tget_size(type));
    return tdc_dtype_from_name(name);
}

static tdc_status read_type(hid_t stored, h5_dataset *set, tdc_error *err)
{
    H5T_class_t kind = H5Tget_class(stored);
    if (kind == H5T_STRING) return TDC_OK;
    if (kind == H5T_VLEN) {
        set->type = H5Tvlen_create(H5T_NATIVE_UINT8);
        set->ragged = true;
        return TDC_OK;
    }
    if (kind == H5T_FLOAT && H5Tget_size(stored) == 2) { /* libhdf5 has no native one. */
        set->type = H5Tcopy(stored);
        H5Tset_order(set->type, H5T_ORDER_LE);
    } else if (kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM) {
        set->type = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    }
    if (set->type > 0) set->dtype = number_dtype(set->type);
    /* This is how h5py stores a bool. */
    if (kind == H5T_ENUM && set->dtype == TDC_I8 && H5Tget_member_index(stored, "TRUE") >= 0)
        set->dtype = TDC_BOOL;
    return set->dtype ? TDC_OK : BAD_FILE(err, "its type is not supported");
}

static tdc_status read_shape(hid_t space, tdc_shape *shape, tdc_error *err)
{
    hsize_t dims[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank < 0) return library_error(err);
    if (rank > TDC_MAX_RANK)
        return BAD_FILE(err, "it has %d dims, and the limit is %d", rank, TDC_MAX_RANK);
    for (shape->rank = 0; shape->rank < rank; shape->rank++)
        shape->dims[shape->rank] = (int64_t)dims[shape->rank];
    int64_t bytes;
    return size_of_array(TDC_F64, shape, &bytes, err);
}

/* Room for the chunks that one row crosses, so that each is decompressed once. */
static size_t cache_size(hid_t creation, const h5_dataset *set)
{
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_nfilters(creation) <= 0 || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) <= 0)
        return 0;
    tdc_shape row = with_steps(set->shape, 0, 1);
    double bytes =
        2.0 * (double)chunk[0] * (double)(tdc_shape_numel(&row) * tdc_dtype_size(set->dtype));
    return bytes < MAX_CACHE_BYTES ? (size_t)bytes : MAX_CACHE_BYTES;
}

static tdc_status describe(hid_t creation, h5_dataset *set, tdc_error *err)
{
    /* First, as even asking for the shape of a virtual dataset opens its sources. */
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        return leads_outside(err);
    if (H5Pall_filters_avail(creation) == 0)
        return BAD_FILE(err, "libhdf5 lacks its compression filter; save it with gzip");
    hid_t space = H5Dget_space(set->id), type = H5Dget_type(set->id);
    tdc_status status = read_shape(space, &set->shape, err);
    if (status == TDC_OK) status = read_type(type, set, err);
    /* For a dataset that was never written, libhdf5 may give an offset all the same. */
    bool is_plain = set->dtype && H5Pget_layout(creation) == H5D_CONTIGUOUS &&
                    H5Tequal(type, set->type) > 0 && H5Dget_storage_size(set->id) > 0;
    set->place = is_plain ? H5Dget_offset(set->id) : HADDR_UNDEF;
    h5_release(type);
    h5_release(space);
    return status;
}

tdc_status h5_open(hid_t file, const char *path, h5_dataset *set, tdc_error *err)
{
    *set = (h5_dataset){0};
    TDC_TRY(open_object(file, path, 0, &set->id, err));
    if (H5Iget_type(set->id) != H5I_DATASET) return BAD_FILE(err, "it is no dataset");
    hid_t creation = H5Dget_create_plist(set->id);
    tdc_status status = describe(creation, set, err);
    size_t cache_bytes = status == TDC_OK ? cache_size(creation, set) : 0;
    h5_release(creation);
    if (!cache_bytes) return status;
    h5_release(set->id);
    return open_object(file, path, cache_bytes, &set->id, err);
}

void h5_close(h5_dataset *set)
{
    h5_release(set->type);
    h5_release(set->id);
    *set = (h5_dataset){0};
}

tdc_status h5_read(const h5_dataset *set, int dim, int64_t first, int64_t count, void *data,
                   tdc_error *err)
{
    hsize_t start[TDC_MAX_RANK] = {0}, sizes[TDC_MAX_RANK];
    tdc_shape shape = with_steps(set->shape, dim, count);
    if (!tdc_shape_numel(&shape)) return TDC_OK;
    for (int d = 0; d < shape.rank; d++) sizes[d] = (hsize_t)shape.dims[d];
    hid_t stored = H5Dget_space(set->id), dense = H5Screate_simple(shape.rank, sizes, NULL);
    if (dim != NO_TIME) start[dim] = (hsize_t)first;
    bool fine = (dim == NO_TIME ||
                 H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, sizes, NULL) >= 0) &&
                H5Dread(set->id, set->type, dense, stored, H5P_DEFAULT, data) >= 0;
    tdc_status status =
        fine ? check_bools(set->dtype, data, tdc_shape_numel(&shape), err) : library_error(err);
    h5_release(dense);
    h5_release(stored);
    return status;
}

tdc_status h5_read_tensor(const h5_dataset *set, int dim, int64_t first, int64_t count,
                          tdc_tensor *steps, tdc_error *err)
{
    TDC_TRY(tdc_tensor_zeros(steps, set->dtype, with_steps(set->shape, dim, count), (tdc_device){0},
                             err));
    return h5_read(set, dim, first, count, steps->data, err);
}

/* ---- Listing ---- */

typedef struct listing {
    json_t *paths;
    tdc_status status;
    tdc_error *err;
} listing;

static tdc_status list_link(hid_t group, const char *path, const H5L_info_t *link, json_t *paths,
                            tdc_error *err)
{
    hid_t object;
    TDC_TRY(open_object(group, path, 0, &object, err));
    H5I_type_t kind = H5Iget_type(object);
    h5_release(object);
    if (kind == H5I_GROUP && link->type != H5L_TYPE_HARD)
        return BAD_FILE(err, "soft links to groups are not supported");
    if (kind != H5I_DATASET) return TDC_OK;
    return json_array_append_new(paths, json_string_nocheck(path)) ? NO_MEMORY(err) : TDC_OK;
}

static herr_t visit(hid_t group, const char *path, const H5L_info_t *link, void *context)
{
    listing *l = context;
    l->status = about(path, list_link(group, path, link, l->paths, l->err), l->err);
    return l->status != TDC_OK;
}

tdc_status h5_list(hid_t file, const char *group, json_t *paths, tdc_error *err)
{
    hid_t id;
    listing l = {paths, TDC_OK, err};
    TDC_TRY(open_object(file, group, 0, &id, err));
    if (H5Lvisit(id, H5_INDEX_NAME, H5_ITER_INC, visit, &l) < 0) l.status = library_error(err);
    h5_release(id);
    return l.status;
}
