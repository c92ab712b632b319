add_library(ndcm_uapi INTERFACE)
add_library(ndcm::uapi ALIAS ndcm_uapi)
ndcm_expose_folder(ndcm_uapi INTERFACE)
